package dev.rdmaspring.transport.internal.loop;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Modifier;
import java.util.List;

/**
 * Tells whether the calling thread has stack enough to send, or to run the loop. A {@code StackOverflowError} in the middle of either
 * would leave shared state half changed, so it is provoked beforehand, where it is harmless.
 *
 * <p>The JVM checks for a method's whole frame on entry, even in compiled code, which costs one store for each page. Recursion as
 * deep would cost microseconds. Java source has no short way to declare a large frame, so the method is given as bytes.
 */
public final class StackReserve {
    /** A pass needs a few KiB, and one that logs needs some more. */
    static final int FOR_A_PASS = 32 << 10;

    /** Not a constant, so that the JIT cannot inline it, and move its check out of our {@code try}. */
    private final MethodHandle largeFrame;

    /** A probe for so many bytes. */
    public StackReserve(int bytes) {
        try {
            MethodHandles.Lookup defined =
                    MethodHandles.lookup().defineHiddenClass(classFile(bytes / Long.BYTES), true);
            largeFrame =
                    defined.findStatic(defined.lookupClass(), "enter", MethodType.methodType(int.class, int.class));
        } catch (IOException | ReflectiveOperationException e) {
            throw new LinkageError("Cannot define the stack probe", e);
        }
    }

    public boolean isAvailable() {
        try {
            return (int) largeFrame.invokeExact(1) == 1;
        } catch (Throwable overflow) {
            return false;
        }
    }

    /** {@code static int enter(int x) { return 1 / x; }}, whose division may trap, so that the JIT keeps its frame. */
    private static byte[] classFile(int localVariables) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(0xCAFEBABE);
        shorts(out, 0, 61, 8); // The version, and the constant pool's size plus one.
        String name = StackReserve.class.getName().replace('.', '/') + "$LargeFrame";
        for (String text : List.of(name, "java/lang/Object", "enter", "(I)I", "Code")) {
            out.writeByte(1); // Constants 1 to 5 are texts.
            out.writeUTF(text);
        }
        for (int text = 1; text <= 2; text++) {
            out.writeByte(7); // Constants 6 and 7 are classes.
            out.writeShort(text);
        }
        shorts(out, Modifier.FINAL, 6, 7, 0, 0, 1); // The class, with no interface, no field and one method.
        shorts(out, Modifier.STATIC, 3, 4, 1, 5); // The method, with one attribute, its code.
        shorts(out, 0, 16, 2, localVariables, 0, 4); // The attribute's length, the frame, and the code's length.
        out.write(new byte[] {0x04, 0x1a, 0x6c, (byte) 0xac}); // iconst_1, iload_0, idiv, ireturn
        shorts(out, 0, 0, 0); // No exception handler, and no more attributes.
        return bytes.toByteArray();
    }

    private static void shorts(DataOutputStream out, int... values) throws IOException {
        for (int value : values) {
            out.writeShort(value);
        }
    }
}
