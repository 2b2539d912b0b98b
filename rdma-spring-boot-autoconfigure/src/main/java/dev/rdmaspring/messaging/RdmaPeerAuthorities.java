package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaPeer;
import java.security.Principal;
import java.util.Collection;
import org.springframework.security.core.GrantedAuthority;

/** A bean that says what a peer with a certificate may do, in place of the {@code UserDetailsService}. Needs Spring Security. */
@FunctionalInterface
public interface RdmaPeerAuthorities {
    /** Asked for each call that has no token, on its listener's thread. If it throws, the call is denied. */
    Collection<? extends GrantedAuthority> of(Principal principal, RdmaPeer peer);
}
