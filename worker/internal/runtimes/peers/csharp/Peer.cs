using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Runtime.InteropServices;
using System.Threading;

/// <summary>One copy of a workload, for one round.</summary>
interface IWorkload
{
    /// <summary>Does the work and returns its checksum.</summary>
    long Run();

    long Operations { get; }
}

/// <summary>The times between back-to-back requests, kept outside the heap under test.</summary>
sealed unsafe class Clock
{
    public static readonly long NanosPerTick = 1000000000 / Stopwatch.Frequency;

    readonly long* times;
    long count;

    public Clock(long requests)
    {
        times = (long*)Marshal.AllocHGlobal(new IntPtr(8 * (requests + 1)));
    }

    public void Reset() => count = 0;

    public void Tick() => times[count++] = Stopwatch.GetTimestamp();

    public void WriteTo(BinaryWriter file)
    {
        for (long i = 0; i < count; i++)
            file.Write(times[i] * NanosPerTick);
    }
}

/// <summary>Runs a portable workload for gcfarm. The protocol is described in peer.go.</summary>
static class Peer
{
    static void Main(string[] args)
    {
        var settings = new Dictionary<string, long>();
        for (int i = 2; i < args.Length; i += 2)
            settings[args[i]] = long.Parse(args[i + 1]);
        var clocks = new Clock[settings["threads"]];
        for (int i = 0; i < clocks.Length; i++)
            clocks[i] = new Clock(settings["requests"]);
        for (long round = 0; round < settings["rounds"]; round++)
            Round(args[0], settings, clocks);
        using (var file = new BinaryWriter(File.Create(args[1])))
            foreach (var clock in clocks)
                clock.WriteTo(file);
    }

    static void Round(string name, Dictionary<string, long> settings, Clock[] clocks)
    {
        GC.Collect();
        Thread.Sleep(10);
        long checksum = 0, operations = 0, allocated = 0;
        var threads = Array.ConvertAll(clocks, clock =>
        {
            clock.Reset();
            IWorkload workload = Create(name, settings, clock);
            return new Thread(() =>
            {
                Interlocked.Add(ref checksum, workload.Run());
                Interlocked.Add(ref operations, workload.Operations);
                Interlocked.Add(ref allocated, GC.GetAllocatedBytesForCurrentThread());
            });
        });
        Announce("{\"gcfarm\":\"start\"}");
        long start = Stopwatch.GetTimestamp();
        foreach (var thread in threads)
            thread.Start();
        foreach (var thread in threads)
            thread.Join();
        long wall = (Stopwatch.GetTimestamp() - start) * Clock.NanosPerTick;
        Announce("{\"gcfarm\":\"end\",\"checksum\":\"" + (ulong)checksum + "\",\"operations\":" + operations
            + ",\"allocated_bytes\":" + allocated + ",\"wall_ns\":" + wall + "}");
    }

    static void Announce(string line)
    {
        Console.WriteLine(line);
        Console.In.Read();
    }

    static IWorkload Create(string name, Dictionary<string, long> settings, Clock clock)
    {
        bool verify = settings["verify"] != 0;
        switch (name)
        {
            case "binary-trees":
                return new BinaryTrees((int)settings["depth"], verify);
            case "gcbench":
                return new GcBench((int)settings["depth"], verify);
            case "ring":
                return new Ring((int)settings["window"], (int)settings["messages"], (int)settings["size"], verify, clock);
            case "splay":
                return new Splay((int)settings["size"], (int)settings["steps"], (int)settings["depth"], settings["seed"], clock);
            default:
                throw new ArgumentException("unknown workload " + name);
        }
    }
}
