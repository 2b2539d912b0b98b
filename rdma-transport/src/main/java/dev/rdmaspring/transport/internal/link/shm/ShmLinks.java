package dev.rdmaspring.transport.internal.link.shm;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.SharedMemory;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The shared-memory links of one loop. Looking at one that has nothing costs no system call. */
public final class ShmLinks implements SharedMemory, Source {
    private final Loop loop;
    private final ShmDirectory directory;

    /** Those of closed links. A link may close while its packet is being read, so they wait for the next pass. */
    private final List<Mapping> retired = new ArrayList<>();

    private ShmLink[] links = {};
    private boolean polled;
    private boolean asleep;

    public ShmLinks(Loop loop, ShmDirectory directory) {
        this.loop = loop;
        this.directory = directory;
    }

    @Override
    public byte[] hostId(String salt) throws Unavailable {
        return directory.hostId(salt);
    }

    @Override
    public Segment create() throws Unavailable {
        byte[] token = directory.newToken();
        return new Mapped(token, directory.create(token), 0);
    }

    @Override
    public Segment open(byte[] token) throws Unavailable {
        return new Mapped(token, directory.open(token), 1);
    }

    @Override
    public int poll() {
        if (!retired.isEmpty()) {
            unmapRetired();
        }
        boolean woken = asleep;
        asleep = false;
        int work = 0;
        for (ShmLink link : links) {
            work += link.poll(woken);
        }
        return work;
    }

    @Override
    public boolean prepareToSleep() {
        asleep = true;
        for (ShmLink link : links) {
            if (!link.prepareToSleep()) {
                return false;
            }
        }
        return retired.isEmpty();
    }

    private void unmapRetired() {
        while (!retired.isEmpty()) {
            retired.remove(retired.size() - 1).unmap();
        }
    }

    /** Frees everything and leaves the loop. */
    public void close() {
        List.of(links).forEach(ShmLink::close);
        unmapRetired();
        loop.remove(this);
    }

    private final class Mapped implements Segment {
        private final byte[] token;
        private final Mapping mapping;
        private final int end;

        Mapped(byte[] token, Mapping mapping, int end) {
            this.token = token;
            this.mapping = mapping;
            this.end = end;
        }

        @Override
        public byte[] token() {
            return token;
        }

        @Override
        public Link carry(Link first, LinkHandler handler) {
            directory.unlink(token);
            ShmLink link =
                    new ShmLink(loop, mapping.memory(), end, ShmDirectory.nonceOf(token), first, handler, this::retire);
            first.handOver(link.firstLinksHandler());
            links = Stream.concat(Stream.of(links), Stream.of(link)).toArray(ShmLink[]::new);
            if (!polled) {
                polled = true;
                loop.add(ShmLinks.this);
            }
            return link;
        }

        private void retire(ShmLink closed) {
            links = Stream.of(links).filter(link -> !link.equals(closed)).toArray(ShmLink[]::new);
            retired.add(mapping);
            directory.onClosed();
            loop.wake();
        }

        @Override
        public void discard() {
            directory.unlink(token);
            directory.onClosed();
            mapping.unmap();
        }
    }
}
