package dev.rdmaspring.sample;

import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerException;
import dev.rdmaspring.messaging.RdmaTemplate;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;

/** Quotes a made-up market, in which each request moves the price a little. */
@Service
@Profile("!front")
class PricingService {
    static final String UNKNOWN_SYMBOL = "UNKNOWN_SYMBOL";
    private static final List<String> SYMBOLS = List.of("ACME", "GLOBEX", "INITECH");

    private final Map<String, Long> cents = new TreeMap<>(Map.of("ACME", 12_50L, "GLOBEX", 87_20L, "INITECH", 3_15L));
    private final RdmaTemplate rdma;

    PricingService(RdmaTemplate rdma) {
        this.rdma = rdma;
    }

    /** A slow subscriber gets only the newest tick of each share, so nothing here waits for one. */
    @Scheduled(fixedDelay = 500)
    @SuppressWarnings("FutureReturnValueIgnored")
    void publishTicks() {
        SYMBOLS.forEach(symbol -> rdma.topic("pricing", "ticks." + symbol).publish(quote(new QuoteRequest(symbol))));
    }

    @RdmaListener(endpoint = "pricing", route = "quote")
    synchronized Quote quote(QuoteRequest request) {
        String symbol = request.symbol().toUpperCase(Locale.ROOT);
        Long last = cents.get(symbol);
        if (last == null) {
            throw new RdmaListenerException(UNKNOWN_SYMBOL, "The known symbols are " + cents.keySet() + ".");
        }
        long next = Math.max(1, last + ThreadLocalRandom.current().nextInt(-2, 3));
        cents.put(symbol, next);
        return new Quote(symbol, BigDecimal.valueOf(next, 2), Instant.now());
    }
}
