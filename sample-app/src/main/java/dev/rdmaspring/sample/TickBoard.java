package dev.rdmaspring.sample;

import dev.rdmaspring.messaging.RdmaListener;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Profile;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

/** Subscribes to the ticks of every share, and pushes the latest prices to browsers as they change. */
@RestController
@Profile("!pricing")
class TickBoard {

    private static final int MAX_SYMBOLS = 100;
    private static final int MAX_BROWSERS = 100;

    private final Map<String, Quote> latest = new ConcurrentHashMap<>();
    private final Set<SseEmitter> browsers = ConcurrentHashMap.newKeySet();

    /** Browsers connect again by themselves, so one that has vanished is forgotten after this long. */
    private final long eventsMillis;

    TickBoard(@Value("${ticks.events-millis:20000}") long eventsMillis) {
        this.eventsMillis = eventsMillis;
    }

    /** While a browser holds this up, the publisher keeps only the newest ticks for it. */
    @RdmaListener(endpoint = "quotes", topic = "ticks.*")
    void onTick(Quote tick) {
        if (latest.size() < MAX_SYMBOLS || latest.containsKey(tick.symbol())) {
            latest.put(tick.symbol(), tick);
            browsers.forEach(this::push);
        }
    }

    @GetMapping("/ticks")
    Map<String, Quote> ticks() {
        return new TreeMap<>(latest);
    }

    @GetMapping("/ticks/events")
    SseEmitter events() {
        if (browsers.size() >= MAX_BROWSERS) {
            throw new ResponseStatusException(HttpStatus.SERVICE_UNAVAILABLE, "Too many pages are open.");
        }
        SseEmitter browser = new SseEmitter(eventsMillis);
        browser.onTimeout(browser::complete);
        browser.onCompletion(() -> browsers.remove(browser));
        browsers.add(browser);
        push(browser);
        return browser;
    }

    private void push(SseEmitter browser) {
        try {
            browser.send(SseEmitter.event().reconnectTime(1000).data(ticks()));
        } catch (IOException | IllegalStateException closed) {
            browsers.remove(browser);
        }
    }

    @EventListener(ContextClosedEvent.class)
    void close() {
        browsers.forEach(SseEmitter::complete);
    }
}
