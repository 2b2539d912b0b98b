package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.client.RdmaClientFactory;
import dev.rdmaspring.messaging.client.RdmaExchange;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaSubscription;
import dev.rdmaspring.transport.TopicGap;
import java.io.IOException;
import java.net.DatagramSocket;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.event.EventListener;
import org.springframework.messaging.Message;
import org.springframework.messaging.handler.annotation.Header;

class TopicsTest {
    record Quote(int cents) {}

    @RdmaExchange(endpoint = "shop", topic = "quotes")
    interface Publisher {
        @RdmaExchange(topic = "ACME")
        void acme(Quote quote);
    }

    static class Subscribers {
        final BlockingQueue<String> heard = new LinkedBlockingQueue<>();
        final BlockingQueue<TopicGap> gaps = new LinkedBlockingQueue<>();

        @RdmaListener(endpoint = "shop", topic = "quotes.*")
        void one(
                Quote quote,
                @Header("rdma_topic") String topic,
                @Header(name = RdmaHeaders.MISSED, defaultValue = "0") long missed) {
            heard.add(topic + "=" + quote.cents() + (missed == 0 ? "" : " after " + missed));
        }

        @RdmaListener(endpoint = "shop", topic = "quotes.*", batch = "10")
        void many(List<Message<Quote>> quotes) {
            quotes.forEach(quote -> heard.add("batch of " + quote.getHeaders().get(RdmaHeaders.TOPIC)));
        }

        @EventListener
        void onGap(TopicGap gap) {
            gaps.add(gap);
        }
    }

    private static void awaitSubscribers(RdmaTemplate rdma, int count) {
        await().until(() -> rdma.topic("shop", "quotes.ACME").subscribers() == count);
    }

    @Test
    void listenersAndConsumersSubscribeAndReturnWithAGapAfterARestart() {
        var server = Apps.server(Apps.NoBeans.class);
        String port = Apps.port(server);
        try (server;
                var client = Apps.client(server, Subscribers.class)) {
            Subscribers subscribers = client.getBean(Subscribers.class);
            RdmaTemplate rdma = server.getBean(RdmaTemplate.class);
            try (RdmaSubscription unused = client.getBean(RdmaTemplate.class)
                    .subscribe("shop", "**", Quote.class, quote -> subscribers.heard.add("any " + quote.cents()))) {
                awaitSubscribers(rdma, 3);
                rdma.topic("shop", "quotes.ACME").publish("no quote").join();
                new RdmaClientFactory(rdma).createClient(Publisher.class).acme(new Quote(1));
                await().until(() -> subscribers.heard.size() == 3);
            }
            awaitSubscribers(rdma, 2);
            assertThat(subscribers.heard).containsExactlyInAnyOrder("quotes.ACME=1", "batch of quotes.ACME", "any 1");

            server.close();
            try (var next = Apps.server(Apps.NoBeans.class, "rdma.endpoints.shop.listen=127.0.0.1:" + port)) {
                awaitSubscribers(next.getBean(RdmaTemplate.class), 2);
                next.getBean(RdmaTemplate.class)
                        .topic("shop", "quotes.B")
                        .publish(new Quote(2))
                        .join();
                await().until(() -> subscribers.heard.contains("quotes.B=2 after -1") && subscribers.gaps.size() == 2);
                assertThat(subscribers.gaps).allMatch(gap -> gap.cause() == TopicGap.Cause.PEER_LOST);
            }
        }
    }

    @Test
    void aStoppedListenerIsNoSubscriberAndBeginsAgainWithAGap() {
        try (var server = Apps.server(Apps.NoBeans.class);
                var client = Apps.client(server, Subscribers.class)) {
            RdmaTemplate rdma = server.getBean(RdmaTemplate.class);
            RdmaListenerContainer listener =
                    client.getBean(RdmaListenerRegistry.class).container("shop.quotes.*.Subscribers.one");
            awaitSubscribers(rdma, 2);

            listener.stop();
            awaitSubscribers(rdma, 1);
            listener.start();
            awaitSubscribers(rdma, 2);
            rdma.topic("shop", "quotes.B").publish(new Quote(2)).join();

            await().until(() -> client.getBean(Subscribers.class).heard.contains("quotes.B=2 after -1"));
        }
    }

    @Test
    void onUdTheSameCodeUsesTheGroup() throws IOException {
        int port;
        try (DatagramSocket free = new DatagramSocket()) {
            port = free.getLocalPort();
        }
        String[] group = {
            "rdma.endpoints.shop.qp-type=ud",
            "rdma.endpoints.shop.local-address=127.0.0.1",
            "rdma.endpoints.shop.multicast=239.74.71.9:" + port
        };
        try (var subscriber = Apps.builder(Subscribers.class).properties(group).run();
                var publisher =
                        Apps.builder(Apps.NoBeans.class).properties(group).run()) {
            publisher
                    .getBean(RdmaTemplate.class)
                    .topic("shop", "news")
                    .publish("other")
                    .join();
            publisher
                    .getBean(RdmaTemplate.class)
                    .topic("shop", "quotes.ACME")
                    .publish(new Quote(1))
                    .join();

            await().untilAsserted(() -> assertThat(subscriber.getBean(Subscribers.class).heard)
                    .containsExactlyInAnyOrder("quotes.ACME=1", "batch of quotes.ACME"));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "topics.quotes.retain=true, quotes",
        "topics.quotes.ACME.retain=true, quotes.ACME",
        "topics[quotes.*].retain=true, quotes.*",
        "topics.q.pattern=quotes.**, quotes.**"
    })
    void thePatternOfAnEntryIsItsIdUnlessItHasOne(String key, String pattern) {
        Apps.runner()
                .withPropertyValues("rdma.endpoints.a.listen=127.0.0.1:0", "rdma.endpoints.a." + key)
                .run(context -> assertThat(
                                context.getBean(RdmaEndpoint.class).settings().topics())
                        .map(topic -> topic.pattern().toString())
                        .containsExactly(pattern));
    }

    @ParameterizedTest
    @CsvSource({
        "topics.quotes.*.retain=true, Spring drops a *",
        "topics.q.pattern=quotes.>, A wildcard is a whole segment",
        "topics.q.retian=true, retain",
        "topics.q.when-slow=never, latest"
    })
    void anEntryThatWouldBeMisreadStopsStartUp(String key, String words) {
        Apps.runner()
                .withPropertyValues("rdma.endpoints.a.listen=127.0.0.1:0", "rdma.endpoints.a." + key)
                .run(context -> assertThat(context).getFailure().hasStackTraceContaining(words));
    }
}
