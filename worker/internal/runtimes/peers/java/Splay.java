/** Inserts into and removes from a splay tree whose entries carry large payloads. */
final class Splay implements Peer.Workload {
    private static final class Entry {
        final long key;
        final Pair payload;
        Entry left;
        Entry right;

        Entry(long key, Pair payload) {
            this.key = key;
            this.payload = payload;
        }
    }

    /** Two pairs or, at depth 0, a long[] and a byte[]. */
    private static final class Pair {
        final Object first;
        final Object second;

        Pair(Object first, Object second) {
            this.first = first;
            this.second = second;
        }
    }

    private final int size;
    private final int steps;
    private final int depth;
    private final Peer.Clock clock;
    private long state;
    private Entry root;

    Splay(int size, int steps, int depth, long seed, Peer.Clock clock) {
        this.size = size;
        this.steps = steps;
        this.depth = depth;
        this.state = seed;
        this.clock = clock;
    }

    @Override
    public long run() {
        for (int i = 0; i < size; i++) {
            insert(nextKey());
        }
        clock.tick();
        for (int i = 0; i < steps; i++) {
            request();
            clock.tick();
        }
        return drain();
    }

    @Override
    public long operations() {
        return steps;
    }

    private void request() {
        long key = nextKey();
        insert(key);
        remove(greatestBelow(key));
    }

    /** splitmix64, without the sign bit. */
    private long nextKey() {
        state += 0x9e3779b97f4a7c15L;
        long z = state;
        z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
        z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
        return (z ^ (z >>> 31)) >>> 1;
    }

    private static Pair payload(int d, long key) {
        if (d == 0) {
            long[] words = new long[10];
            words[9] = key;
            byte[] bytes = new byte[32];
            return new Pair(words, bytes);
        }
        Pair first = payload(d - 1, key);
        Pair second = payload(d - 1, key);
        return new Pair(first, second);
    }

    private void insert(long key) {
        if (root != null) {
            root = splay(root, key);
            if (root.key == key) {
                return;
            }
        }
        Pair payload = payload(depth, key);
        Entry entry = new Entry(key, payload);
        if (root != null && key > root.key) {
            entry.left = root;
            entry.right = root.right;
            root.right = null;
        } else if (root != null) {
            entry.right = root;
            entry.left = root.left;
            root.left = null;
        }
        root = entry;
    }

    private void remove(long key) {
        Entry removed = splay(root, key);
        if (removed.left == null) {
            root = removed.right;
        } else {
            root = splay(removed.left, key);
            root.right = removed.right;
        }
    }

    /** Returns the greatest smaller key, or the key itself if there is none. */
    private long greatestBelow(long key) {
        long found = key;
        for (Entry entry = root; entry != null; ) {
            if (entry.key < key) {
                found = entry.key;
                entry = entry.right;
            } else {
                entry = entry.left;
            }
        }
        return found;
    }

    /** Splays top-down: entries passed on the way gather in a smaller and a larger tree. */
    private static Entry splay(Entry top, long key) {
        Entry smaller = null;
        Entry smallerMax = null;
        Entry larger = null;
        Entry largerMin = null;
        while (key != top.key) {
            if (key < top.key) {
                Entry child = top.left;
                if (child != null && key < child.key) {
                    top.left = child.right;
                    child.right = top;
                    top = child;
                }
                if (top.left == null) {
                    break;
                }
                if (largerMin == null) {
                    larger = top;
                } else {
                    largerMin.left = top;
                }
                largerMin = top;
                top = top.left;
            } else {
                Entry child = top.right;
                if (child != null && key > child.key) {
                    top.right = child.left;
                    child.left = top;
                    top = child;
                }
                if (top.right == null) {
                    break;
                }
                if (smallerMax == null) {
                    smaller = top;
                } else {
                    smallerMax.right = top;
                }
                smallerMax = top;
                top = top.right;
            }
        }
        if (smallerMax != null) {
            smallerMax.right = top.left;
            top.left = smaller;
        }
        if (largerMin != null) {
            largerMin.left = top.right;
            top.right = larger;
        }
        return top;
    }

    /** Sums the entries in order, rotating instead of recursing: a splay tree can be deep. */
    private long drain() {
        long checksum = 0;
        while (root != null) {
            Entry child = root.left;
            if (child == null) {
                checksum += root.key + sum(root.payload, depth);
                root = root.right;
            } else {
                root.left = child.right;
                child.right = root;
                root = child;
            }
        }
        return checksum;
    }

    private static long sum(Pair pair, int d) {
        return d == 0 ? ((long[]) pair.first)[9] : sum((Pair) pair.first, d - 1) + sum((Pair) pair.second, d - 1);
    }
}
