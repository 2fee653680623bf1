/** Builds and counts many short-lived trees beside one that is kept. */
final class BinaryTrees implements Peer.Workload {
    private static final class Node {
        final Node left;
        final Node right;

        Node(Node left, Node right) {
            this.left = left;
            this.right = right;
        }
    }

    private final int depth;
    private final boolean verify;
    private long nodes;

    BinaryTrees(int depth, boolean verify) {
        this.depth = depth;
        this.verify = verify;
    }

    @Override
    public long run() {
        nodes = buildAndCount(depth + 1);
        Node kept = build(depth);
        for (int d = 4; d <= depth; d += 2) {
            for (long i = 1L << (depth - d + 4); i > 0; i--) {
                nodes += buildAndCount(d);
            }
        }
        nodes += count(kept);
        return nodes;
    }

    @Override
    public long operations() {
        return nodes;
    }

    private long buildAndCount(int d) {
        long found = count(build(d));
        if (verify && found != (2L << d) - 1) {
            throw new IllegalStateException("a tree of depth " + d + " has " + found + " nodes");
        }
        return found;
    }

    private static Node build(int d) {
        if (d == 1) {
            Node left = new Node(null, null);
            Node right = new Node(null, null);
            return new Node(left, right);
        }
        Node left = build(d - 1);
        Node right = build(d - 1);
        return new Node(left, right);
    }

    private static long count(Node node) {
        long n = 1;
        for (; node.left != null; node = node.right) {
            n += 1 + count(node.left);
        }
        return n;
    }
}
