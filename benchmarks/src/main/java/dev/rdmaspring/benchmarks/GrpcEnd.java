package dev.rdmaspring.benchmarks;

import io.grpc.Attributes;
import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ClientTransportFilter;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServerTransportFilter;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.grpc.client.ChannelBuilderOptions;
import org.springframework.grpc.client.GrpcChannelFactory;
import org.springframework.grpc.server.ServerBuilderCustomizer;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** An end of a {@link Pair} that uses Spring gRPC. It passes plain bytes, so it pays nothing for Protocol Buffers. It takes {@link Tls#OPTION}. */
public final class GrpcEnd {
    private static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("benchmark/echo")
            .build();

    private static final MethodDescriptor<byte[], byte[]> ITEMS = ECHO.toBuilder()
            .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
            .setFullMethodName("benchmark/items")
            .build();

    static class Service implements BindableService {
        private final Tally tally;

        Service(Tally tally) {
            this.tally = tally;
        }

        @Override
        public ServerServiceDefinition bindService() {
            return ServerServiceDefinition.builder("benchmark")
                    .addMethod(ECHO, ServerCalls.asyncUnaryCall((payload, reply) -> {
                        tally.checkInAnyOrder(Numbered.view(payload));
                        reply.onNext(payload);
                        reply.onCompleted();
                    }))
                    .addMethod(ITEMS, ServerCalls.asyncServerStreamingCall(this::items))
                    .build();
        }

        /** Writes while the call is ready, as gRPC asks of a server that must not buffer without bound. */
        private void items(byte[] request, StreamObserver<byte[]> reply) {
            ServerCallStreamObserver<byte[]> call = (ServerCallStreamObserver<byte[]>) reply;
            Iterator<byte[]> items = Items.serve(request, tally);
            AtomicBoolean ended = new AtomicBoolean();
            call.setOnReadyHandler(() -> {
                while (call.isReady() && !ended.get()) {
                    if (items.hasNext()) {
                        call.onNext(items.next());
                    } else {
                        ended.set(true);
                        call.onCompleted();
                    }
                }
            });
        }
    }

    static class SessionWatch {
        @Bean
        ServerBuilderCustomizer<NettyServerBuilder> watchSessions(Tls tls) {
            return builder -> builder.addTransportFilter(new ServerTransportFilter() {
                @Override
                public Attributes transportReady(Attributes transport) {
                    return noteSession(tls, transport);
                }
            });
        }
    }

    private GrpcEnd() {}

    public static void main(String[] args) throws IOException {
        Role role = Role.of(args);
        SpringApplicationBuilder application = Applications.with("rdma.enabled=false");
        if (role.listens()) {
            application
                    .properties(
                            "spring.grpc.server.enabled=true",
                            "spring.grpc.server.address=127.0.0.1",
                            "spring.grpc.server.port=" + role.listenPort())
                    .sources(Tally.class, Service.class);
        }
        Tls tls = Tls.of(args);
        if (tls != null) {
            application
                    .properties(tls.bundle())
                    .properties(
                            "spring.grpc.server.ssl.bundle=" + Tls.BUNDLE,
                            "spring.grpc.server.ssl.client-auth=require",
                            "spring.grpc.client.channel.peer.target=static://127.0.0.1:" + role.callPort(),
                            "spring.grpc.client.channel.peer.ssl.bundle=" + Tls.BUNDLE)
                    .initializers(context -> context.getBeanFactory().registerSingleton("tls", tls))
                    .sources(SessionWatch.class);
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getBean(GrpcServerLifecycle.class).getPort(),
                    () -> calls(channel(context.getBean(GrpcChannelFactory.class), role.callPort(), tls)),
                    () -> {
                        if (tls != null) {
                            tls.checkSession();
                        }
                    });
        }
    }

    private static ManagedChannel channel(GrpcChannelFactory channels, int port, @Nullable Tls tls) {
        if (tls == null) {
            return channels.createChannel("127.0.0.1:" + port);
        }
        ClientTransportFilter watch = new ClientTransportFilter() {
            @Override
            public Attributes transportReady(Attributes transport) {
                return noteSession(tls, transport);
            }
        };
        return channels.createChannel(
                "peer",
                ChannelBuilderOptions.defaults()
                        .<NettyChannelBuilder>withCustomizer((name, builder) -> builder.addTransportFilter(watch)));
    }

    private static Attributes noteSession(Tls tls, Attributes transport) {
        tls.negotiated(transport.get(Grpc.TRANSPORT_ATTR_SSL_SESSION));
        return transport;
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(ManagedChannel channel) {
        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>(Applications.requests(
                request -> ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, request), request -> {
                    Reply reply = new Reply();
                    ClientCalls.asyncUnaryCall(channel.newCall(ECHO, CallOptions.DEFAULT), request, reply);
                    return reply;
                }));
        commands.put("items", seconds -> {
            Items items = new Items();
            ItemReader reader = new ItemReader(items);
            ClientCall<byte[], byte[]> call = channel.newCall(ITEMS, CallOptions.DEFAULT);
            call.start(reader, new Metadata());
            call.request(Integer.MAX_VALUE);
            call.sendMessage(Items.request(seconds));
            call.halfClose();
            reader.closed.join();
            return items.figures();
        });
        return commands;
    }

    /** Has asked for all items at once, which is far faster than a stub that asks for one after each. */
    private static final class ItemReader extends ClientCall.Listener<byte[]> {
        final CompletableFuture<Status> closed = new CompletableFuture<>();
        private final Items items;

        ItemReader(Items items) {
            this.items = items;
        }

        @Override
        public void onMessage(byte[] item) {
            items.check(item);
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            closed.complete(status);
        }
    }

    private static final class Reply extends CompletableFuture<byte[]> implements StreamObserver<byte[]> {
        @Override
        public void onNext(byte[] value) {
            complete(value);
        }

        @Override
        public void onError(Throwable failure) {
            completeExceptionally(failure);
        }

        @Override
        public void onCompleted() {}
    }

    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                return stream.readNBytes(Numbered.SIZE);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
