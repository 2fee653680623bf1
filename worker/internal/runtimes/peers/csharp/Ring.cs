using System;

/// <summary>Keeps a sliding window of messages, so that every one lives equally long.</summary>
sealed class Ring : IWorkload
{
    readonly int window, messages, size;
    readonly bool verify;
    readonly Clock clock;

    public Ring(int window, int messages, int size, bool verify, Clock clock)
    {
        this.window = window;
        this.messages = messages;
        this.size = size;
        this.verify = verify;
        this.clock = clock;
    }

    public long Operations => messages;

    public long Run()
    {
        var slots = new byte[window][];
        long checksum = 0;
        clock.Tick();
        for (int i = 0; i < messages; i++)
        {
            var message = new byte[size];
            Fill(message, (byte)i);
            int slot = i % window;
            checksum += Read(slots[slot]);
            slots[slot] = message;
            clock.Tick();
        }
        foreach (var message in slots)
            checksum += Read(message);
        return checksum;
    }

    // Mono's Array.Fill stores one byte at a time.
    static unsafe void Fill(byte[] message, byte value)
    {
        ulong word = value * 0x0101010101010101UL;
        fixed (byte* first = message)
        {
            byte* next = first, end = first + message.Length;
            for (; next + 8 <= end; next += 8)
                *(ulong*)next = word;
            for (; next < end; next++)
                *next = value;
        }
    }

    int Read(byte[] message)
    {
        if (message == null)
            return 0;
        if (verify)
            foreach (byte b in message)
                if (b != message[0])
                    throw new InvalidOperationException("a message has changed");
        return message[0] + message[size - 1];
    }
}
