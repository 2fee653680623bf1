import java.util.Arrays;

/** Keeps a sliding window of messages, so that every one lives equally long. */
final class Ring implements Peer.Workload {
    private final int window;
    private final int messages;
    private final int size;
    private final boolean verify;
    private final Peer.Clock clock;

    Ring(int window, int messages, int size, boolean verify, Peer.Clock clock) {
        this.window = window;
        this.messages = messages;
        this.size = size;
        this.verify = verify;
        this.clock = clock;
    }

    @Override
    public long run() {
        byte[][] slots = new byte[window][];
        long checksum = 0;
        clock.tick();
        for (int i = 0; i < messages; i++) {
            checksum += request(slots, i);
            clock.tick();
        }
        for (byte[] message : slots) {
            checksum += read(message);
        }
        return checksum;
    }

    @Override
    public long operations() {
        return messages;
    }

    private int request(byte[][] slots, int i) {
        byte[] message = new byte[size];
        Arrays.fill(message, (byte) i);
        int slot = i % window;
        int replaced = read(slots[slot]);
        slots[slot] = message;
        return replaced;
    }

    private int read(byte[] message) {
        if (message == null) {
            return 0;
        }
        if (verify) {
            for (byte b : message) {
                if (b != message[0]) {
                    throw new IllegalStateException("a message has changed");
                }
            }
        }
        return (message[0] & 0xff) + (message[size - 1] & 0xff);
    }
}
