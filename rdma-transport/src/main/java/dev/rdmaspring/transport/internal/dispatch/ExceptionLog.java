package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.Loop;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs the exceptions of one route under ids, and words what their senders are told. Every id that a sender gets is in
 * the log, and yet the log grows at a bounded rate: past the first few of an interval, a failure gets the id of the
 * latest entry of its kind. Thread-safe.
 */
final class ExceptionLog {
    private static final Logger log = LoggerFactory.getLogger(RdmaEndpoint.class);
    private static final long INTERVAL_NANOS = 10_000_000_000L;
    private static final int OWN_ENTRIES = 10;
    private static final int MAX_KINDS = 20;
    private static final int MAX_CAUSES = 64;
    private static final int MAX_TEXT = 320;
    private static final Object OTHER_KINDS = "other kinds";

    private final EndpointSettings settings;
    private final Loop loop;
    private final AtomicReference<Interval> interval = new AtomicReference<>(new Interval(0, 0, Map.of()));
    private final AtomicLong shared = new AtomicLong();

    /** Replaced whole for each new entry, so that an inline listener's failure takes no lock here. */
    private record Interval(long start, int entries, Map<Object, String> latestIds) {}

    private record Entry(String id, boolean isNew, String note) {}

    ExceptionLog(EndpointSettings settings, Loop loop) {
        this.settings = settings;
        this.loop = loop;
    }

    /** Returns the text for the sender. The exception's own methods may throw, and its causes may form a cycle. */
    String report(String route, String summary, Throwable thrown) {
        Throwable root = rootOf(thrown);
        Entry entry = entryFor(List.of(summary, thrown.getClass(), root.getClass(), originOf(root)));
        String text = "%s %s (error id %s)".formatted(summary, thrown.getClass().getName(), entry.id());
        if (entry.isNew() || log.isDebugEnabled()) {
            String line = Text.printable(
                    "RDMA endpoint '%s', route '%s': %s.%s".formatted(settings.name(), route, text, entry.note()));
            try {
                write(entry, line, thrown);
            } catch (RuntimeException | Error e) {
                write(entry, line, standInFor(thrown));
            }
        }
        if (!settings.includeErrorMessage()) {
            return text + ".";
        }
        return text + ": " + textOf(thrown) + (root == thrown ? "" : "; caused by " + textOf(root));
    }

    private static void write(Entry entry, String line, Throwable thrown) {
        if (entry.isNew()) {
            log.warn(line, thrown);
        } else {
            log.debug(line, thrown);
        }
    }

    private Entry entryFor(Object kind) {
        while (true) {
            Interval seen = Objects.requireNonNull(interval.get());
            long now = loop.readClock();
            Interval current =
                    seen.entries == 0 || now - seen.start >= INTERVAL_NANOS ? new Interval(now, 0, Map.of()) : seen;
            boolean other = current.latestIds.size() >= MAX_KINDS && !current.latestIds.containsKey(kind);
            String id = current.latestIds.get(other ? OTHER_KINDS : kind);
            if (id != null && current.entries >= OWN_ENTRIES) {
                shared.incrementAndGet();
                return new Entry(id, false, "");
            }
            id = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong(), 12);
            Map<Object, String> ids = new HashMap<>(current.latestIds);
            ids.put(other ? OTHER_KINDS : kind, id);
            if (interval.compareAndSet(seen, new Interval(current.start, current.entries + 1, ids))) {
                return new Entry(id, true, note(other, shared.getAndSet(0)));
            }
        }
    }

    private static String note(boolean forOtherKinds, long shared) {
        return (forOtherKinds ? " Failures of further kinds share this id for up to 10 s." : "")
                + (shared == 0
                        ? ""
                        : " Since the last entry, " + shared + " failures shared the id of an earlier one.");
    }

    private static Throwable rootOf(Throwable thrown) {
        Throwable root = thrown;
        try {
            for (int depth = 0; depth < MAX_CAUSES; depth++) {
                Throwable cause = root.getCause();
                if (cause == null || cause == thrown) {
                    break;
                }
                root = cause;
            }
        } catch (RuntimeException | Error e) {
            return root;
        }
        return root;
    }

    private static Object originOf(Throwable thrown) {
        StackTraceElement[] frames = framesOf(thrown);
        return frames.length == 0 ? "" : String.valueOf(frames[0]);
    }

    private static StackTraceElement[] framesOf(Throwable thrown) {
        try {
            return thrown.getStackTrace().clone();
        } catch (RuntimeException | Error e) {
            return new StackTraceElement[0];
        }
    }

    private static String textOf(Throwable thrown) {
        try {
            String text = thrown.toString();
            return text.length() <= MAX_TEXT ? text : text.substring(0, MAX_TEXT) + "...";
        } catch (RuntimeException | Error e) {
            return thrown.getClass().getName();
        }
    }

    private static Throwable standInFor(Throwable thrown) {
        Throwable standIn = new Exception(textOf(thrown) + ", which could not be logged as it is");
        standIn.setStackTrace(framesOf(thrown));
        return standIn;
    }
}
