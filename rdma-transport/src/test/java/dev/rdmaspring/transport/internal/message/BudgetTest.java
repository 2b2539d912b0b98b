package dev.rdmaspring.transport.internal.message;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.internal.send.Budget;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class BudgetTest {
    private static final long PATIENCE_NANOS = Duration.ofSeconds(20).toNanos();

    private final Budget budget = new Budget(1000);

    private FutureTask<Boolean> block(AtomicLong account, long bytes) {
        FutureTask<Boolean> charged = new FutureTask<>(() -> budget.awaitCharge(account, bytes, PATIENCE_NANOS));
        Thread thread = new Thread(charged);
        thread.start();
        await().pollInterval(Duration.ofMillis(1)).until(() -> thread.getState() == Thread.State.TIMED_WAITING);
        return charged;
    }

    @Test
    void smallMessagesWaitBehindALargeOneOfTheirAccountOnly() throws Exception {
        AtomicLong account = budget.accountOf("a", null);
        assertThat(budget.tryCharge(account, 400)).isZero();
        FutureTask<Boolean> large = block(account, 450);
        FutureTask<Boolean> small = block(account, 10);
        assertThat(budget.tryCharge(account, 10)).isNegative();
        assertThat(budget.tryCharge(budget.accountOf("b", null), 10)).isEqualTo(400);

        budget.refundNow(account, 400);
        assertThat(large.get()).isTrue();
        assertThat(small.get()).isTrue();
        assertThat(budget.used()).isEqualTo(470);
    }

    @Test
    void theNextInLineGoesWhenTheFirstGivesUpAndAllGoAtTheClose() throws Exception {
        AtomicLong account = budget.accountOf("a", null);
        budget.overdraw(account, 400);
        FutureTask<Boolean> large = block(account, 450);
        FutureTask<Boolean> small = block(account, 10);
        FutureTask<Boolean> last = block(account, 450);
        large.cancel(true);
        assertThat(small.get()).isTrue();
        budget.close();
        assertThat(last.get()).isFalse();
    }

    @Test
    void sendersOfManyAccountsNeverPassTheLimitOrMissARefund() throws Exception {
        AtomicLong held = new AtomicLong();
        List<FutureTask<Long>> senders = IntStream.range(0, 12)
                .mapToObj(i -> new FutureTask<>(sender(budget.accountOf("route" + i / 2, null), held)))
                .toList();
        senders.forEach(sender -> new Thread(sender).start());
        for (FutureTask<Long> sender : senders) {
            assertThat(sender.get()).isLessThanOrEqualTo(1000);
        }
        assertThat(budget.used()).isZero();
    }

    /** Gives the most that it saw all senders hold. */
    private Callable<Long> sender(AtomicLong account, AtomicLong held) {
        return () -> {
            long most = 0;
            for (int i = 0; i < 20_000; i++) {
                assertThat(budget.tryCharge(account, 600) >= 0 || budget.awaitCharge(account, 600, PATIENCE_NANOS))
                        .isTrue();
                most = Math.max(most, held.addAndGet(600));
                held.addAndGet(-600);
                budget.refundNow(account, 600);
            }
            return most;
        };
    }
}
