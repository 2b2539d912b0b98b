package dev.rdmaspring.transport;

/** Hears how messages ended. Runs on the event loop, so it must not block. One instance may serve many messages. */
public interface RdmaCallback {

    /** The listener finished. The reply is borrowed until this method returns. */
    void onSuccess(long token, RdmaReply reply);

    /**
     * The listener finished a run of one-way messages, which were sent with one call and with consecutive tokens. Override this to pay
     * once for all of them.
     *
     * @param none the result of each, which has no value
     */
    default void onSuccessUpTo(long firstToken, long lastToken, RdmaReply none) {
        long token = firstToken;
        try {
            for (; token != lastToken + 1; token++) {
                onSuccess(token, none);
            }
        } finally {
            // One that throws must not cost the others their result.
            if (token != lastToken + 1 && token != lastToken) {
                onSuccessUpTo(token + 1, lastToken, none);
            }
        }
    }

    /** The message failed. */
    void onFailure(long token, RdmaSendException failure);
}
