import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

/**
 * A program with one planted trouble, or none, for a heap of 96 MiB. It is paced by
 * steps and not by the clock, so it does the same work on a loaded machine.
 */
public class Trouble {
    static final int KIB = 1024, STEPS = 600;
    static final List<byte[]> kept = new ArrayList<>();
    static volatile Object sink;
    static volatile long spun;

    public static void main(String[] args) throws Exception {
        String trouble = args[0];
        keep((trouble.equals("tight") ? 70 : 8) * KIB);
        byte[][] ring = new byte[12 * KIB][];
        for (int step = 0; step < STEPS; step++) {
            churn(640);
            switch (trouble) {
                case "cache":
                    keep(step < STEPS / 3 ? 100 : 0);
                    break;
                case "leak":
                    // Only a collection of the old generation can prove a leak, and old garbage brings one on.
                    keep(60);
                    // fall through
                case "old-garbage":
                    for (int i = 0; i < 128; i++) {
                        ring[(step * 128 + i) % ring.length] = new byte[KIB - 16];
                    }
                    break;
                case "fatal-leak":
                    keep(200);
                    break;
                case "oom":
                    keep(32 * KIB);
                    break;
                case "tight":
                    for (int i = 0; i < 256; i++) {
                        kept.set((step * 256 + i) * 31 % kept.size(), new byte[KIB - 16]);
                    }
                    continue;
                case "explicit":
                    if (step % 60 == 30) {
                        System.gc();
                    }
                    break;
                case "humongous":
                    sink = new byte[1500 * KIB];
                    break;
                case "safepoints":
                    if (step % 150 == 100) {
                        lateThread();
                    }
                    break;
                case "metaspace":
                    loadClasses(8);
                    break;
                default:
            }
            Thread.sleep(2);
        }
    }

    static void churn(int kib) {
        for (int i = 0; i < kib; i++) {
            sink = new byte[KIB - 16];
        }
    }

    static void keep(int kib) {
        for (int i = 0; i < kib; i++) {
            kept.add(new byte[KIB - 16]);
        }
    }

    /** Asks for a safepoint during a counted loop, which has none under -XX:-UseCountedLoopSafepoints. */
    static void lateThread() throws InterruptedException {
        for (int i = 0; i < 20_000; i++) {
            spun = count(100);
        }
        Thread thread = new Thread(() -> spun = count(200_000_000));
        thread.start();
        Thread.sleep(20);
        Thread.getAllStackTraces();
        thread.join();
    }

    static long count(int n) {
        long x = spun;
        for (int i = 0; i < n; i++) {
            x = x * 31 + (x >>> 7) + i;
        }
        return x;
    }

    static class Loaded {}

    static byte[] loaded;

    static void loadClasses(int n) throws Exception {
        if (loaded == null) {
            try (InputStream in = Trouble.class.getResourceAsStream("Trouble$Loaded.class")) {
                loaded = new byte[in.available()];
                in.read(loaded);
            }
        }
        for (int i = 0; i < n; i++) {
            new ClassLoader(null) {
                { sink = defineClass(null, loaded, 0, loaded.length); }
            };
        }
    }
}
