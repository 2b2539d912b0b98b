package dev.rdmaspring.transport.internal.link.shm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rdmaspring.transport.RdmaDoctor;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.SharedMemory;
import dev.rdmaspring.transport.internal.link.SharedMemory.Unavailable;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;

/** The folder in which a transport makes and finds the files of its segments. Thread-safe. */
public final class ShmDirectory {
    private static final String PREFIX = "rdma-spring-";
    private static final int NAME_SIZE = SharedMemory.TOKEN_SIZE - Layout.NONCE_SIZE;

    /** Each pass of a loop looks at all of its own. */
    private static final int MAX_SEGMENTS = 64;

    private static final int OWNERS_REGULAR_FILE = 0100600;

    /** A file has its name only during a handshake, so an older one is of a process that was killed in one. */
    private static final Duration STALE = Duration.ofMinutes(1);

    private final Path directory;
    private final Path proc;
    private final SecureRandom random = new SecureRandom();
    private final AtomicInteger segments = new AtomicInteger();

    /** The second folder is where Linux has its process file system. */
    public ShmDirectory(Path directory, Path proc) {
        this.directory = directory;
        this.proc = proc;
    }

    public static ShmDirectory ofThisHost() {
        return new ShmDirectory(Path.of("/dev/shm"), Path.of("/proc"));
    }

    /** Makes a segment and drops it, and says whether that worked. */
    public RdmaDoctor.Finding check() {
        String check = "shared memory";
        try {
            hostId("");
            byte[] token = newToken();
            create(token).unmap();
            onClosed();
            unlink(token);
            return new RdmaDoctor.Finding(
                    check,
                    RdmaDoctor.Level.OK,
                    "Peers of this user on this host can use shm, in %s.".formatted(directory),
                    null);
        } catch (Unavailable e) {
            RdmaFailure failure = new RdmaFailure(
                    Stage.REGISTER_MEMORY,
                    Cause.OUT_OF_RESOURCES,
                    e.why(),
                    "Nothing is needed unless peers run on this host. They then use RDMA or TCP.");
            return new RdmaDoctor.Finding(check, RdmaDoctor.Level.WARNING, e.why(), failure);
        }
    }

    byte[] hostId(String salt) throws Unavailable {
        try {
            String boot = Files.readAllLines(proc.resolve("sys/kernel/random/boot_id"))
                    .get(0);
            return UUID.nameUUIDFromBytes((boot + salt).getBytes(UTF_8))
                    .toString()
                    .getBytes(UTF_8);
        } catch (IOException e) {
            throw new Unavailable("Shared memory needs Linux, with %s.".formatted(proc));
        }
    }

    byte[] newToken() {
        byte[] token = new byte[SharedMemory.TOKEN_SIZE];
        random.nextBytes(token);
        return token;
    }

    static ByteBuffer nonceOf(byte[] token) {
        return ByteBuffer.wrap(token).slice(NAME_SIZE, Layout.NONCE_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    }

    private Path fileOf(byte[] token) {
        return directory.resolve(PREFIX + HexFormat.of().formatHex(token, 0, NAME_SIZE));
    }

    Mapping create(byte[] token) throws Unavailable {
        checkCount();
        deleteStale();
        checkRoom();
        // A channel closes if its thread is interrupted, and a listener may have left the flag set on a loop.
        boolean interrupted = Thread.interrupted();
        try (FileChannel file = FileChannel.open(
                fileOf(token),
                Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.READ, StandardOpenOption.WRITE),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))) {
            // Every page is written first. A full file system then fails a call here, and not a store in the middle of
            // a packet.
            ByteBuffer zeros = ByteBuffer.allocate(64 << 10);
            while (file.position() < Layout.NONCE) {
                file.write(zeros.clear().limit((int) Math.min(zeros.capacity(), Layout.NONCE - file.position())));
            }
            file.write(nonceOf(token));
            return map(file);
        } catch (IOException e) {
            unlink(token);
            throw new Unavailable("No file can be made in %s: %s. Mount a tmpfs there that this user may write to."
                    .formatted(directory, reasonOf(e)));
        } finally {
            restore(interrupted);
        }
    }

    private static void restore(boolean interrupted) {
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Other programs crash when it is full, so a quarter is always left to them. */
    private void checkRoom() throws Unavailable {
        if (!Files.isDirectory(directory)) {
            throw new Unavailable("There is no %s. Mount a tmpfs there.".formatted(directory));
        }
        long free = directory.toFile().getUsableSpace();
        long total = directory.toFile().getTotalSpace();
        if (free - Layout.SIZE < total / 4) {
            throw new Unavailable(
                    "%s has %d of %d KiB free, and a connection needs %d KiB beyond a quarter. Enlarge it, as with --shm-size."
                            .formatted(directory, free >> 10, total >> 10, Layout.SIZE >> 10));
        }
    }

    private void deleteStale() {
        File[] files = directory.toFile().listFiles((folder, name) -> name.startsWith(PREFIX));
        for (File file : files == null ? new File[0] : files) {
            if (Instant.ofEpochMilli(file.lastModified()).plus(STALE).isBefore(Instant.now())) {
                boolean unused = file.delete();
            }
        }
    }

    /** The token is a peer's, so nothing is mapped or deleted before the file is known to be this user's and to hold the nonce. */
    Mapping open(byte[] token) throws Unavailable {
        checkCount();
        Path path = fileOf(token);
        boolean interrupted = Thread.interrupted();
        try {
            Map<String, Object> found = Files.readAttributes(path, "unix:uid,mode,size", LinkOption.NOFOLLOW_LINKS);
            if (!String.valueOf(found.get("uid")).equals(ownUser())) {
                throw new Unavailable("The two ends run as different users. Run them as one.");
            }
            if (found.get("mode") instanceof Integer mode
                    && mode == OWNERS_REGULAR_FILE
                    && found.get("size") instanceof Long size
                    && size == Layout.SIZE) {
                try (FileChannel file = FileChannel.open(
                        path, StandardOpenOption.READ, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS)) {
                    ByteBuffer nonce = ByteBuffer.allocate(Layout.NONCE_SIZE);
                    file.read(nonce, Layout.NONCE);
                    if (nonce.flip().equals(nonceOf(token))) {
                        unlink(token);
                        return map(file);
                    }
                }
            }
            throw new Unavailable("The file that the dialling end named is not a segment of its own.");
        } catch (NoSuchFileException e) {
            throw new Unavailable(
                    "The two ends do not share %s, as in separate containers. Give both the same tmpfs there."
                            .formatted(directory));
        } catch (IOException e) {
            throw new Unavailable("The listening end cannot open a file in %s: %s.".formatted(directory, reasonOf(e)));
        } finally {
            restore(interrupted);
        }
    }

    /** The id under which this process makes files, which is the last on its line. */
    private String ownUser() throws IOException {
        return Files.readAllLines(proc.resolve("self/status"), StandardCharsets.ISO_8859_1).stream()
                .filter(line -> line.startsWith("Uid:"))
                .map(line -> line.substring(line.lastIndexOf('\t') + 1))
                .findFirst()
                .orElse("");
    }

    private static String reasonOf(IOException failure) {
        String reason = failure instanceof FileSystemException named ? named.getReason() : failure.getMessage();
        return reason != null ? reason : failure.getClass().getSimpleName();
    }

    private Mapping map(FileChannel file) throws IOException {
        Mapping mapping = Mapping.of(file, Layout.SIZE);
        segments.incrementAndGet();
        return mapping;
    }

    /** Loops that pass it together may each go one beyond. */
    private void checkCount() throws Unavailable {
        if (segments.get() >= MAX_SEGMENTS) {
            throw new Unavailable("One end has %d connections in shared memory, which is the most for an application."
                    .formatted(MAX_SEGMENTS));
        }
    }

    /** A segment is no longer in use, and is about to be unmapped. */
    void onClosed() {
        segments.decrementAndGet();
    }

    void unlink(byte[] token) {
        boolean unused = fileOf(token).toFile().delete();
    }
}
