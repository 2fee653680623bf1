import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Runs a round under the flight recorder, or prints what a recording says of its round. */
public class Recorded {
    @Name("Round")
    static class Round extends Event {}

    public static void main(String[] args) throws Exception {
        Path file = Path.of(args[1]);
        if (args[0].equals("print")) {
            List<RecordedEvent> events = RecordingFile.readAllEvents(file);
            events.sort(Comparator.comparing(RecordedEvent::getStartTime));
            print(events, -200);
            print(events, 200);
            return;
        }
        try (Recording recording = new Recording()) {
            for (String name : List.of("jdk.GarbageCollection", "jdk.GCPhasePause", "jdk.SafepointBegin")) {
                recording.enable(name).withoutThreshold();
            }
            recording.start();
            Round round = new Round();
            System.gc();
            Thread.sleep(250);
            round.begin();
            System.out.println("{\"gcfarm\":\"start\"}");
            Thread.sleep(250);
            Job.main(new String[] {"churn", "collect"});
            Thread.sleep(250);
            System.out.println("{\"gcfarm\":\"end\"}");
            round.commit();
            Thread.sleep(250);
            System.gc();
            recording.stop();
            recording.dump(file);
        }
    }

    /** Prints the collections, the safepoints that held a pause, and the nanoseconds of those pauses. */
    static void print(List<RecordedEvent> events, long marginMillis) {
        RecordedEvent round = events.stream().filter(e -> e.getEventType().getName().equals("Round")).findAny().get();
        Instant from = round.getStartTime().minusMillis(marginMillis);
        Instant to = round.getEndTime().plusMillis(marginMillis);
        long collections = 0;
        long stops = 0;
        long paused = 0;
        boolean newSafepoint = true;
        for (RecordedEvent event : events) {
            if (event.getStartTime().isBefore(from) || event.getStartTime().isAfter(to)) {
                continue;
            }
            switch (event.getEventType().getName()) {
                case "jdk.GarbageCollection":
                    collections++;
                    break;
                case "jdk.SafepointBegin":
                    newSafepoint = true;
                    break;
                case "jdk.GCPhasePause":
                    stops += newSafepoint ? 1 : 0;
                    newSafepoint = false;
                    paused += event.getDuration().toNanos();
                    break;
                default:
            }
        }
        System.out.println(collections + " " + stops + " " + paused);
    }
}
