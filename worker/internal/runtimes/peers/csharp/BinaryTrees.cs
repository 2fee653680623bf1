using System;

/// <summary>Builds and counts many short-lived trees beside one that is kept.</summary>
sealed class BinaryTrees : IWorkload
{
    sealed class Node
    {
        public Node Left, Right;
    }

    readonly int depth;
    readonly bool verify;

    public BinaryTrees(int depth, bool verify)
    {
        this.depth = depth;
        this.verify = verify;
    }

    public long Operations { get; private set; }

    public long Run()
    {
        long nodes = BuildAndCount(depth + 1);
        Node kept = Build(depth);
        for (int d = 4; d <= depth; d += 2)
            for (long i = 1L << (depth - d + 4); i > 0; i--)
                nodes += BuildAndCount(d);
        return Operations = nodes + Count(kept);
    }

    long BuildAndCount(int d)
    {
        long found = Count(Build(d));
        if (verify && found != (2L << d) - 1)
            throw new InvalidOperationException($"a tree of depth {d} has {found} nodes");
        return found;
    }

    static Node Build(int d)
    {
        Node left = d == 1 ? new Node() : Build(d - 1), right = d == 1 ? new Node() : Build(d - 1);
        return new Node { Left = left, Right = right };
    }

    static long Count(Node node)
    {
        long n = 1;
        for (; node.Left != null; node = node.Right)
            n += 1 + Count(node.Left);
        return n;
    }
}
