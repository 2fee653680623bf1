using System;

/// <summary>Builds trees top-down and bottom-up beside a kept tree and a large array.</summary>
sealed class GcBench : IWorkload
{
    const int ArrayLength = 500000;

    sealed class Node
    {
        public Node Left, Right;
        public int I, J;
    }

    readonly int depth;
    readonly bool verify;
    long allocated;

    public GcBench(int depth, bool verify)
    {
        this.depth = depth;
        this.verify = verify;
    }

    public long Operations => allocated;

    public long Run()
    {
        Stretch();
        Node kept = TopDown(depth);
        var array = new double[ArrayLength];
        for (int i = 1; i < ArrayLength / 2; i++)
            array[i] = 1.0 / i;
        for (int d = 4; d <= depth; d += 2)
        {
            long trees = 2 * Size(depth + 2) / Size(d);
            for (long i = 0; i < trees; i++)
                Drop(TopDown(d), d);
            for (long i = 0; i < trees; i++)
                Drop(BottomUp(d), d);
        }
        long checksum = allocated + Count(kept);
        for (int i = 1; i < ArrayLength / 2; i++)
            if (array[i] == 1.0 / i)
                checksum++;
        return checksum;
    }

    // A method of its own, since Mono scans stacks conservatively and Run's frame could keep the tree alive.
    void Stretch() => Drop(BottomUp(depth + 2), depth + 2);

    void Drop(Node tree, int d)
    {
        if (verify && Count(tree) != Size(d))
            throw new InvalidOperationException($"a tree of depth {d} has {Count(tree)} nodes");
    }

    Node BottomUp(int d)
    {
        allocated += d == 1 ? 3 : 1;
        Node left = d == 1 ? new Node() : BottomUp(d - 1), right = d == 1 ? new Node() : BottomUp(d - 1);
        return new Node { Left = left, Right = right };
    }

    Node TopDown(int d)
    {
        allocated++;
        var root = new Node();
        Populate(root, d);
        return root;
    }

    void Populate(Node parent, int d)
    {
        allocated += 2;
        Node left = new Node(), right = new Node();
        parent.Left = left;
        parent.Right = right;
        if (d > 1)
        {
            Populate(left, d - 1);
            Populate(right, d - 1);
        }
    }

    static long Size(int d) => (2L << d) - 1;

    static long Count(Node node)
    {
        long n = 1;
        for (; node.Left != null; node = node.Right)
            n += 1 + Count(node.Left);
        return n;
    }
}
