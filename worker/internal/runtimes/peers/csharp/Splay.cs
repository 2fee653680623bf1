/// <summary>Inserts into and removes from a splay tree whose entries carry large payloads.</summary>
sealed class Splay : IWorkload
{
    sealed class Entry
    {
        public long Key;
        public Pair Payload;
        public Entry Left, Right;
    }

    /// <summary>Two pairs or, at depth 0, a long[] and a byte[].</summary>
    sealed class Pair
    {
        public object First, Second;
    }

    readonly int size, steps, depth;
    readonly Clock clock;
    ulong state;
    Entry root;

    public Splay(int size, int steps, int depth, long seed, Clock clock)
    {
        this.size = size;
        this.steps = steps;
        this.depth = depth;
        this.clock = clock;
        state = (ulong)seed;
    }

    public long Operations => steps;

    public long Run()
    {
        for (int i = 0; i < size; i++)
            Insert(NextKey());
        clock.Tick();
        for (int i = 0; i < steps; i++)
        {
            long key = NextKey();
            Insert(key);
            Remove(GreatestBelow(key));
            clock.Tick();
        }
        return Drain();
    }

    /// <summary>splitmix64, without the sign bit.</summary>
    long NextKey()
    {
        ulong z = state += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return (long)((z ^ (z >> 31)) >> 1);
    }

    static Pair Payload(int d, long key)
    {
        if (d == 0)
        {
            var words = new long[10];
            words[9] = key;
            var bytes = new byte[32];
            return new Pair { First = words, Second = bytes };
        }
        Pair first = Payload(d - 1, key), second = Payload(d - 1, key);
        return new Pair { First = first, Second = second };
    }

    void Insert(long key)
    {
        if (root != null && (root = SplayOn(root, key)).Key == key)
            return;
        Pair payload = Payload(depth, key);
        var entry = new Entry { Key = key, Payload = payload };
        if (root != null && key > root.Key)
        {
            entry.Left = root;
            entry.Right = root.Right;
            root.Right = null;
        }
        else if (root != null)
        {
            entry.Right = root;
            entry.Left = root.Left;
            root.Left = null;
        }
        root = entry;
    }

    void Remove(long key)
    {
        Entry removed = SplayOn(root, key);
        if (removed.Left == null)
        {
            root = removed.Right;
            return;
        }
        root = SplayOn(removed.Left, key);
        root.Right = removed.Right;
    }

    /// <summary>Returns the greatest smaller key, or the key itself if there is none.</summary>
    long GreatestBelow(long key)
    {
        long found = key;
        for (Entry entry = root; entry != null; entry = entry.Key < key ? entry.Right : entry.Left)
            if (entry.Key < key)
                found = entry.Key;
        return found;
    }

    /// <summary>Splays top-down: entries passed on the way gather in a smaller and a larger tree.</summary>
    static Entry SplayOn(Entry top, long key)
    {
        Entry smaller = null, smallerMax = null, larger = null, largerMin = null;
        while (key != top.Key)
        {
            if (key < top.Key)
            {
                Entry child = top.Left;
                if (child != null && key < child.Key)
                {
                    top.Left = child.Right;
                    child.Right = top;
                    top = child;
                }
                if (top.Left == null)
                    break;
                if (largerMin == null)
                    larger = top;
                else
                    largerMin.Left = top;
                largerMin = top;
                top = top.Left;
            }
            else
            {
                Entry child = top.Right;
                if (child != null && key > child.Key)
                {
                    top.Right = child.Left;
                    child.Left = top;
                    top = child;
                }
                if (top.Right == null)
                    break;
                if (smallerMax == null)
                    smaller = top;
                else
                    smallerMax.Right = top;
                smallerMax = top;
                top = top.Right;
            }
        }
        if (smallerMax != null)
        {
            smallerMax.Right = top.Left;
            top.Left = smaller;
        }
        if (largerMin != null)
        {
            largerMin.Left = top.Right;
            top.Right = larger;
        }
        return top;
    }

    /// <summary>Sums the entries in order, rotating instead of recursing: a splay tree can be deep.</summary>
    long Drain()
    {
        long checksum = 0;
        while (root != null)
        {
            Entry child = root.Left;
            if (child == null)
            {
                checksum += root.Key + Sum(root.Payload, depth);
                root = root.Right;
            }
            else
            {
                root.Left = child.Right;
                child.Right = root;
                root = child;
            }
        }
        return checksum;
    }

    static long Sum(Pair pair, int d) =>
        d == 0 ? ((long[])pair.First)[9] : Sum((Pair)pair.First, d - 1) + Sum((Pair)pair.Second, d - 1);
}
