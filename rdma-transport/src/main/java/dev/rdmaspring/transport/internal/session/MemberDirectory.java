package dev.rdmaspring.transport.internal.session;

import java.util.LinkedHashMap;
import java.util.Map;

/** On a server: the instance ids that {@code key-hash} clients have found at the addresses they list. Thread-safe. */
final class MemberDirectory {
    /** Least recently reported first. */
    private final Map<String, String> ids = new LinkedHashMap<>();

    synchronized void put(String label, String instanceId) {
        ids.remove(label);
        ids.put(label, instanceId);
        if (ids.size() > AddressBook.MAX_ADDRESSES) {
            ids.remove(ids.keySet().iterator().next());
        }
    }

    synchronized void tell(Session client) {
        ids.forEach(client.sender.answers::member);
    }
}
