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
                case "report":
                    System.out.println("heap=" + Runtime.getRuntime().maxMemory() + " env=" + System.getenv());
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
