package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.internal.loop.Loop;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The memory for one endpoint's outgoing messages and replies. Each route, and each chosen peer, has an account that
 * may hold no more than is left free. So a stuck one takes about half at most, and the others carry on. It has no lock, and only
 * {@link #awaitCharge} waits.
 */
public final class Budget {
    private static final int MAX_ACCOUNTS = 4096;
    private static final int MISSES_PER_CHANGE = 1024;

    private final long limit;
    /** The first accounts to be opened. The total reads them directly, so a charge to one takes a single atomic instruction. */
    private final Account[] direct = {new Account(true), new Account(true), new Account(true), new Account(true)};
    /** The sum of all other accounts. */
    private final AtomicLong others = new AtomicLong();

    private final AtomicLong replies = new AtomicLong();
    private final AtomicLong results = new AtomicLong();
    private final Map<Object, Account> routes = new ConcurrentHashMap<>();
    private final Map<Object, Account> peers = new ConcurrentHashMap<>();
    private final Account overflow = new Account(false);
    /** The accounts that have blocked senders. */
    private final Queue<Account> contended = new ConcurrentLinkedQueue<>();
    /** Admits one writer to the maps, so that their own locks are always free. */
    private final AtomicBoolean opening = new AtomicBoolean();

    private int directOpened;

    // Spares the busiest route its look-up. Races only change which one that is.
    private Recent recent = new Recent(null, overflow);
    private int misses;

    private volatile boolean jammed;
    private volatile boolean closed;
    // Refunds are gathered on the loop and published together, to spare the senders' cache lines.
    private @Nullable Loop publisher;
    private @Nullable AtomicLong refundAccount;
    private long refund;

    public Budget(long limit) {
        this.limit = limit;
    }

    /** Names the view whose source calls {@link #publish()} when it is polled. */
    public void publishOn(Loop loop) {
        publisher = loop;
    }

    @SuppressWarnings("ReferenceEquality") // Only a shortcut.
    public AtomicLong accountOf(String route, @Nullable Object peer) {
        Recent last = recent;
        if (peer == null && last.route == route) {
            return last.account;
        }
        Account account = lookUp(route, peer);
        if (peer == null && ++misses % MISSES_PER_CHANGE == 0 && account != overflow) {
            recent = new Recent(route, account);
        }
        return account;
    }

    private Account lookUp(String route, @Nullable Object peer) {
        Map<Object, Account> accounts = peer == null ? routes : peers;
        Object name = peer == null ? route : peer;
        Account account = accounts.get(name);
        if (account != null) {
            return account;
        }
        if (!opening.compareAndSet(false, true)) {
            // This one message shares an account, and the next tries again.
            return overflow;
        }
        try {
            if (accounts.size() >= MAX_ACCOUNTS) {
                accounts.values().removeIf(each -> each.isIdle() && each != recent.account);
            }
            return accounts.size() < MAX_ACCOUNTS ? accounts.computeIfAbsent(name, unused -> open()) : overflow;
        } finally {
            opening.set(false);
        }
    }

    private Account open() {
        return directOpened < direct.length ? direct[directOpened++] : new Account(false);
    }

    /** Returns the bytes that other messages held, or -1 if there is no room or others of this account wait for it. */
    public long tryCharge(AtomicLong account, long bytes) {
        Account own = (Account) account;
        return own.blocked.get() > 0 ? -1 : charge(own, bytes);
    }

    /** Takes room that a message has just given back, before that is published. Loop only. */
    boolean tryReuse(AtomicLong account, long bytes) {
        if (refund < bytes || account != refundAccount || jammed || !contended.isEmpty()) {
            return false;
        }
        refund -= bytes;
        return true;
    }

    private long charge(Account account, long bytes) {
        while (true) {
            long held = messages();
            long balance = account.get();
            long room = limit - replies.get();
            if (jammed || balance + bytes > room - held) {
                return -1;
            }
            add(account, bytes);
            // Of two senders that saw the same room, at least one sees the other's charge here.
            if (balance + messages() <= room) {
                return held;
            }
            refundNow(account, bytes);
        }
    }

    private void add(Account account, long bytes) {
        account.addAndGet(bytes);
        if (!account.isDirect) {
            others.addAndGet(bytes);
        }
    }

    private long messages() {
        long sum = others.get();
        for (Account account : direct) {
            sum += account.get();
        }
        return sum;
    }

    public void overdraw(AtomicLong account, long bytes) {
        add((Account) account, bytes);
    }

    /** Waits in line, so that small messages cannot starve a large one. Returns false if no room came. */
    public boolean awaitCharge(AtomicLong account, long bytes, long nanos) throws InterruptedException {
        Account own = (Account) account;
        Thread self = Thread.currentThread();
        long start = System.nanoTime();
        own.line.add(self);
        boolean onlyOne = own.blocked.getAndIncrement() == 0;
        try {
            if (onlyOne) {
                contended.add(own);
                // A thread that is ahead in the line may have missed a refund while the account was not listed.
                own.wakeFirst();
            }
            for (long left = nanos; !closed; left = nanos - (System.nanoTime() - start)) {
                if (self.equals(own.line.peek()) && charge(own, bytes) >= 0) {
                    return true;
                }
                if (left <= 0) {
                    break;
                }
                LockSupport.parkNanos(this, left);
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
            }
            return false;
        } finally {
            own.line.remove(self);
            if (own.blocked.decrementAndGet() == 0) {
                contended.remove(own);
            }
            own.wakeFirst();
        }
    }

    /** Loop only; a small refund takes effect at the next {@link #publish()}. */
    void refund(AtomicLong account, long bytes) {
        if (!account.equals(refundAccount)) {
            publish();
            refundAccount = account;
        }
        if (refund == 0 && publisher != null) {
            publisher.markReady();
        }
        refund += bytes;
        // Whoever hears the result may send again at once, and must find the room of a large message free.
        if (refund >= limit / 64) {
            publish();
        }
    }

    void publish() {
        if (refund > 0 && refundAccount != null) {
            refundNow(refundAccount, refund);
            refund = 0;
        }
    }

    public void refundNow(AtomicLong account, long bytes) {
        add((Account) account, -bytes);
        signal();
    }

    /** Counts replies in or out. They are never refused; their peers' next messages wait instead. */
    public void addReplies(long bytes) {
        replies.addAndGet(bytes);
        if (bytes < 0) {
            signal();
        }
    }

    /** Counts results that wait for a thread in or out. No message is admitted while they hold most of the limit. */
    void addResults(long bytes) {
        // Less than the limit, since credit for replies runs out before that.
        long most = limit - limit / 4;
        // Looks again after each change, since another thread's change may have crossed it.
        for (boolean full = results.addAndGet(bytes) > most; jammed != full; full = results.get() > most) {
            jammed = full;
            signal();
        }
    }

    boolean isJammed() {
        return jammed;
    }

    public long used() {
        return messages() + replies.get();
    }

    public long free() {
        return limit - used();
    }

    public boolean hasMessages() {
        return messages() > 0;
    }

    public void close() {
        closed = true;
        contended.forEach(account -> account.line.forEach(LockSupport::unpark));
    }

    private void signal() {
        if (!contended.isEmpty()) {
            contended.forEach(Account::wakeFirst);
        }
    }

    /** The bytes that one route or peer holds, and the senders that wait for room in it. */
    @SuppressWarnings("serial")
    private static final class Account extends AtomicLong {
        final boolean isDirect;
        /** In order of arrival. Only the first may take room, and it wakes the next as it leaves. */
        final Queue<Thread> line = new ConcurrentLinkedQueue<>();

        final AtomicInteger blocked = new AtomicInteger();

        Account(boolean isDirect) {
            this.isDirect = isDirect;
        }

        boolean isIdle() {
            return get() == 0 && blocked.get() == 0;
        }

        void wakeFirst() {
            Thread first = line.peek();
            if (!Thread.currentThread().equals(first)) {
                LockSupport.unpark(first);
            }
        }
    }

    private record Recent(@Nullable String route, Account account) {}
}
