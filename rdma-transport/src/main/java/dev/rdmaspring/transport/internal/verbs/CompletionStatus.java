package dev.rdmaspring.transport.internal.verbs;

/** The values of {@code ibv_wc_status}. */
public final class CompletionStatus {
    public static final int SUCCESS = 0;
    public static final int LOC_LEN_ERR = 1;
    public static final int LOC_QP_OP_ERR = 2;
    public static final int LOC_PROT_ERR = 4;
    public static final int WR_FLUSH_ERR = 5;
    public static final int MW_BIND_ERR = 6;
    public static final int REM_INV_REQ_ERR = 9;
    public static final int REM_ACCESS_ERR = 10;
    public static final int REM_OP_ERR = 11;
    public static final int RETRY_EXC_ERR = 12;
    public static final int RNR_RETRY_EXC_ERR = 13;

    private CompletionStatus() {}

    /** The name that people search for, with the number. */
    public static String describe(int status) {
        String name = switch (status) {
            case SUCCESS -> "IBV_WC_SUCCESS";
            case LOC_LEN_ERR -> "IBV_WC_LOC_LEN_ERR";
            case LOC_QP_OP_ERR -> "IBV_WC_LOC_QP_OP_ERR";
            case LOC_PROT_ERR -> "IBV_WC_LOC_PROT_ERR";
            case WR_FLUSH_ERR -> "IBV_WC_WR_FLUSH_ERR";
            case MW_BIND_ERR -> "IBV_WC_MW_BIND_ERR";
            case REM_INV_REQ_ERR -> "IBV_WC_REM_INV_REQ_ERR";
            case REM_ACCESS_ERR -> "IBV_WC_REM_ACCESS_ERR";
            case REM_OP_ERR -> "IBV_WC_REM_OP_ERR";
            case RETRY_EXC_ERR -> "IBV_WC_RETRY_EXC_ERR";
            case RNR_RETRY_EXC_ERR -> "IBV_WC_RNR_RETRY_EXC_ERR";
            default -> "a device fault";
        };
        return name + " (status " + status + ")";
    }
}
