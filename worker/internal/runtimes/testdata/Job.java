import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A user's batch job, which does what each of its arguments says in turn. */
public class Job {
    static final List<Object> kept = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (String step : args) {
            switch (step) {
                case "collect":
                    System.gc();
                    break;
                case "start":
                    Thread.sleep(300);
                    System.out.println("{\"gcfarm\":\"start\"}");
                    Thread.sleep(300);
                    break;
                case "end":
                    Thread.sleep(300);
                    System.out.println("{\"gcfarm\":\"end\",\"operations\":7,\"errors\":1,\"latency\":{\"p99_ns\":5000}}");
                    Thread.sleep(300);
                    break;
                case "fill":
                    fill(false);
                    break;
                case "fill-thread":
                case "fill-direct":
                    Thread thread = new Thread(() -> fill(step.equals("fill-direct")));
                    thread.start();
                    thread.join();
                    break;
                case "churn":
                    for (int i = 0; i < 400_000; i++) {
                        if (kept.size() == 30_000) {
                            kept.subList(0, 10_000).clear();
                        }
                        kept.add(new byte[500]);
                    }
                    break;
                case "hold":
                    for (int i = 0; i < 1600; i++) {
                        kept.add(new byte[1 << 16]);
                    }
                    // Each cycle of ZGC reaches the objects through another mapping.
                    for (int i = 0; i < 3; i++) {
                        System.gc();
                    }
                    Thread.sleep(500);
                    break;
                case "spin":
                    long until = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 250_000_000;
                    while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < until) {
                        // Asking allocates, so it asks seldom.
                        for (long next = System.nanoTime() + 10_000_000; System.nanoTime() < next; ) {}
                    }
                    break;
                case "fork":
                    List<String> command = new ArrayList<>(List.of("java", "-cp", System.getProperty("java.class.path"), "Job"));
                    command.addAll(List.of(args).subList(List.of(args).indexOf(step) + 1, args.length));
                    System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
                    break;
                case "report":
                    String young = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption("MaxNewSize").getValue();
                    System.out.println("heap=" + Runtime.getRuntime().maxMemory() + " young=" + young
                            + " text=" + System.getProperty("text") + " env=" + System.getenv());
                    break;
                case "hang":
                    Thread.sleep(Long.MAX_VALUE);
                    break;
                default:
                    throw new IllegalStateException("cannot " + step);
            }
        }
    }

    static void fill(boolean direct) {
        while (true) {
            kept.add(direct ? ByteBuffer.allocateDirect(1 << 20) : new byte[1 << 16]);
        }
    }
}
