package dev.rdmaspring.benchmarks;

import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.grpc.client.GrpcChannelFactory;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** An end of a {@link Pair} that uses Spring gRPC. It passes plain bytes, so it pays nothing for Protocol Buffers. */
public final class GrpcEnd {
    private static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("benchmark/echo")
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
                    .build();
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
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getBean(GrpcServerLifecycle.class).getPort(),
                    () -> calls(
                            context.getBean(GrpcChannelFactory.class).createChannel("127.0.0.1:" + role.callPort())));
        }
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(ManagedChannel channel) {
        return Applications.requests(
                request -> ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, request), request -> {
                    Reply reply = new Reply();
                    ClientCalls.asyncUnaryCall(channel.newCall(ECHO, CallOptions.DEFAULT), request, reply);
                    return reply;
                });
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
