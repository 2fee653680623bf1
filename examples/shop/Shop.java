import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;

/**
 * A small shop, with the three lifetimes of a real service: a catalogue that stays,
 * sessions that last for some seconds, and the garbage of each request.
 *
 * <p>GET /search?q=WORD lists the best products for a word, or for a random one.
 * GET /health answers once the catalogue is loaded.
 */
public final class Shop {
    record Product(int id, String name, String description, int cents, double rating) {}

    record Offer(Product product, int cents, String label) {}

    private static final int PRODUCTS = 100_000;
    private static final int WORDS = 400;
    private static final int SESSIONS = 1_000;

    private final Map<String, List<Product>> index = new HashMap<>();

    /** What each recent visitor was shown. The oldest session ends when a new one starts. */
    private final Map<Long, List<Offer>> sessions = Collections.synchronizedMap(new LinkedHashMap<>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Long, List<Offer>> eldest) {
            return size() > SESSIONS;
        }
    });

    private Shop() {
        Random random = new Random(1);
        for (int id = 0; id < PRODUCTS; id++) {
            List<String> words = random.ints(4, 0, WORDS).mapToObj(Shop::word).toList();
            String name = String.join(" ", words);
            Product product = new Product(id, name, ("A fine " + name + ". ").repeat(4),
                    100 + random.nextInt(20_000), 5 * random.nextDouble());
            for (String word : words) {
                index.computeIfAbsent(word, key -> new ArrayList<>()).add(product);
            }
        }
    }

    private static String word(int n) {
        return "item" + n;
    }

    private void search(HttpExchange exchange) throws IOException {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        String query = exchange.getRequestURI().getQuery();
        String word = query != null && query.startsWith("q=") ? query.substring(2) : word(random.nextInt(WORDS));
        int discount = random.nextInt(30);
        List<Offer> offers = index.getOrDefault(word, List.of()).stream()
                .map(product -> new Offer(product, product.cents() * (100 - discount) / 100,
                        product.name() + ", " + discount + "% off"))
                .sorted(Comparator.comparingDouble(offer -> offer.cents() / offer.product().rating()))
                .limit(100)
                .toList();
        sessions.put(random.nextLong(), offers);
        reply(exchange, offers.stream()
                .limit(20)
                .map(offer -> "{\"id\":" + offer.product().id() + ",\"label\":\"" + offer.label()
                        + "\",\"description\":\"" + offer.product().description() + "\",\"cents\":" + offer.cents() + "}")
                .collect(Collectors.joining(",", "[", "]\n")));
    }

    private static void reply(HttpExchange exchange, String json) throws IOException {
        byte[] body = json.getBytes(StandardCharsets.UTF_8);
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(200, body.length);
        try (exchange) {
            exchange.getResponseBody().write(body);
        }
    }

    public static void main(String[] args) throws IOException {
        if (args.length != 1 || !args[0].matches("--port=\\d{1,5}")) {
            System.err.println("usage: java -jar shop.jar --port=PORT");
            System.exit(2);
        }
        int port = Integer.parseInt(args[0].substring("--port=".length()));
        // Without this, Nagle's algorithm adds 40 ms to each reply, and hides every pause.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        Shop shop = new Shop();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 1024);
        server.createContext("/search", shop::search);
        server.createContext("/health", exchange -> reply(exchange, "\"ok\"\n"));
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
    }
}
