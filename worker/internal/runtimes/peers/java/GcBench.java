/** Builds trees top-down and bottom-up beside a kept tree and a large array. */
final class GcBench implements Peer.Workload {
    private static final int ARRAY_LENGTH = 500_000;

    private static final class Node {
        Node left;
        Node right;
        int i;
        int j;

        Node(Node left, Node right) {
            this.left = left;
            this.right = right;
        }
    }

    private final int depth;
    private final boolean verify;
    private long allocated;

    GcBench(int depth, boolean verify) {
        this.depth = depth;
        this.verify = verify;
    }

    @Override
    public long run() {
        drop(bottomUp(depth + 2), depth + 2);
        Node kept = topDown(depth);
        double[] array = new double[ARRAY_LENGTH];
        for (int i = 1; i < ARRAY_LENGTH / 2; i++) {
            array[i] = 1.0 / i;
        }
        for (int d = 4; d <= depth; d += 2) {
            churn(d, 2 * size(depth + 2) / size(d));
        }
        long checksum = allocated + count(kept);
        for (int i = 1; i < ARRAY_LENGTH / 2; i++) {
            if (array[i] == 1.0 / i) {
                checksum++;
            }
        }
        return checksum;
    }

    @Override
    public long operations() {
        return allocated;
    }

    private void churn(int d, long trees) {
        for (long i = 0; i < trees; i++) {
            drop(topDown(d), d);
        }
        for (long i = 0; i < trees; i++) {
            drop(bottomUp(d), d);
        }
    }

    private void drop(Node tree, int d) {
        if (verify && count(tree) != size(d)) {
            throw new IllegalStateException("a tree of depth " + d + " has " + count(tree) + " nodes");
        }
    }

    private Node node(Node left, Node right) {
        allocated++;
        return new Node(left, right);
    }

    private Node bottomUp(int d) {
        return d == 1 ? node(node(null, null), node(null, null)) : node(bottomUp(d - 1), bottomUp(d - 1));
    }

    private Node topDown(int d) {
        Node root = node(null, null);
        populate(root, d);
        return root;
    }

    private void populate(Node parent, int d) {
        Node left = node(null, null);
        Node right = node(null, null);
        parent.left = left;
        parent.right = right;
        if (d > 1) {
            populate(left, d - 1);
            populate(right, d - 1);
        }
    }

    private static long size(int d) {
        return (2L << d) - 1;
    }

    private static long count(Node node) {
        long n = 1;
        for (; node.left != null; node = node.right) {
            n += 1 + count(node.left);
        }
        return n;
    }
}
