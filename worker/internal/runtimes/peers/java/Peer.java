import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;

/** Runs a portable workload for gcfarm. The protocol is described in peer.go. */
public final class Peer {
    /** One copy of a workload, for one round. */
    interface Workload {
        /** Does the work and returns its checksum. */
        long run();

        long operations();
    }

    /** The times between back-to-back requests, kept outside the heap under test. */
    static final class Clock {
        private final ByteBuffer times;

        Clock(long requests) {
            times = ByteBuffer.allocateDirect(Math.toIntExact(8 * (requests + 1))).order(ByteOrder.LITTLE_ENDIAN);
        }

        void tick() {
            times.putLong(System.nanoTime());
        }
    }

    private static final class Copy extends Thread {
        private final Workload workload;
        private long checksum;
        private long allocated;

        Copy(Workload workload) {
            this.workload = workload;
        }

        @Override
        public void run() {
            checksum = workload.run();
            allocated = THREADS.getThreadAllocatedBytes(getId());
        }
    }

    private static final com.sun.management.ThreadMXBean THREADS =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

    public static void main(String[] args) throws IOException, InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        Map<String, Long> params = new HashMap<>();
        for (int i = 2; i < args.length; i += 2) {
            params.put(args[i], Long.parseLong(args[i + 1]));
        }
        Clock[] clocks = new Clock[params.get("threads").intValue()];
        for (int i = 0; i < clocks.length; i++) {
            clocks[i] = new Clock(params.get("requests"));
        }
        for (long round = 0; round < params.get("rounds"); round++) {
            round(args[0], params, clocks);
        }
        try (FileChannel file = FileChannel.open(Path.of(args[1]), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            for (Clock clock : clocks) {
                for (clock.times.flip(); clock.times.hasRemaining(); ) {
                    file.write(clock.times);
                }
            }
        }
    }

    private static void round(String name, Map<String, Long> params, Clock[] clocks)
            throws IOException, InterruptedException {
        System.gc();
        Thread.sleep(10);
        Copy[] copies = new Copy[clocks.length];
        for (int i = 0; i < copies.length; i++) {
            clocks[i].times.clear();
            copies[i] = new Copy(create(name, params, clocks[i]));
        }
        announce("{\"gcfarm\":\"start\"}");
        long start = System.nanoTime();
        for (Copy copy : copies) {
            copy.start();
        }
        long checksum = 0;
        long operations = 0;
        long allocated = 0;
        for (Copy copy : copies) {
            copy.join();
            checksum += copy.checksum;
            operations += copy.workload.operations();
            allocated += copy.allocated;
        }
        long wall = System.nanoTime() - start;
        // A StringBuilder, since the first use of + on strings costs tens of milliseconds of CPU.
        announce(new StringBuilder("{\"gcfarm\":\"end\",\"checksum\":\"").append(Long.toUnsignedString(checksum))
                .append("\",\"operations\":").append(operations)
                .append(",\"allocated_bytes\":").append(allocated)
                .append(",\"start_ns\":").append(start)
                .append(",\"wall_ns\":").append(wall).append('}').toString());
    }

    private static void announce(String line) throws IOException {
        System.out.println(line);
        System.in.read();
    }

    private static Workload create(String name, Map<String, Long> params, Clock clock) {
        boolean verify = params.get("verify") != 0;
        switch (name) {
            case "binary-trees":
                return new BinaryTrees(params.get("depth").intValue(), verify);
            case "gcbench":
                return new GcBench(params.get("depth").intValue(), verify);
            case "ring":
                return new Ring(params.get("window").intValue(), params.get("messages").intValue(),
                        params.get("size").intValue(), verify, clock);
            case "splay":
                return new Splay(params.get("size").intValue(), params.get("steps").intValue(),
                        params.get("depth").intValue(), params.get("seed"), clock);
            default:
                throw new IllegalArgumentException("unknown workload " + name);
        }
    }
}
