// Stacks of known shapes: `java Shapes SECONDS NAME...` runs each for that much CPU time.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

public class Shapes {
    static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    static double seconds;
    static int sink;

    interface Work {
        void run() throws Exception;
    }

    static void repeat(Work work) throws Exception {
        for (long end = threads.getCurrentThreadCpuTime() + (long) (seconds * 1e9); threads.getCurrentThreadCpuTime() < end;)
            work.run();
    }

    public static void burn(int count) {
        int x = sink;
        for (int i = 0; i < count; i++) x = x * x + i;
        sink = x;
    }

    static int heavy(int x) { for (int i = 0; i < 6000; i++) x = x * x + i; return x; }
    static int medium(int x) { for (int i = 0; i < 3000; i++) x = x * x + i; return x; }
    static int light(int x) { for (int i = 0; i < 1000; i++) x = x * x + i; return x; }
    static int parts(int x) { return light(medium(heavy(x))); }

    static void split() throws Exception {
        repeat(() -> { for (int i = 0; i < 50; i++) sink = parts(sink); });
    }

    static void put(int number) { burn(30000); }
    static void put(String[] texts) { burn(30000); }

    static void methods() throws Exception {
        repeat(() -> { put(1); put(new String[0]); });
    }

    static void inLines() {
        burn(90000); // three parts
        burn(30000); // one part
    }

    static void lines() throws Exception { repeat(Shapes::inLines); }

    static int descend(int depth) {
        if (depth == 0) burn(300000);
        return depth == 0 ? 0 : descend(depth - 1) + 1;
    }

    static void recursion() throws Exception { repeat(() -> descend(2000)); }

    static void größe_計算_𠀀() { burn(30000); }
    static void unicode() throws Exception { repeat(Shapes::größe_計算_𠀀); }

    static void squeeze() {
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[1 << 20]);
        deflater.finish();
        deflater.deflate(new byte[1 << 16]);
        deflater.end();
    }

    static void jni() throws Exception { repeat(Shapes::squeeze); }

    static void inThread() {
        try { repeat(() -> burn(30000)); } catch (Exception error) { throw new Error(error); }
    }

    static void named() throws Exception {
        Thread thread = new Thread(Shapes::inThread, "a name of more than fifteen bytes, без замка");
        thread.start();
        thread.join();
    }

    static void afterYield(int depth) {
        if (depth > 0) { afterYield(depth - 1); return; }
        Thread.yield();
        burn(2000000);
        int x = sink;
        for (int i = 0; i < 1000000; i++) x = x * x + i;
        sink = x;
    }

    static void virtual() throws Exception {
        ExecutorService pool = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < seconds * 300; i++) pool.submit(() -> afterYield(400)).get();
    }

    static int a3(IntUnaryOperator step, int x) { return step.applyAsInt(x); }
    static int a2(IntUnaryOperator step, int x) { return a3(step, x) + a3(step, x + 1); }
    static int a1(IntUnaryOperator step, int x) { return a2(step, x) + a2(step, x + 2); }
    static int b3(IntUnaryOperator step, int x) { return step.applyAsInt(x) * 3; }
    static int b2(IntUnaryOperator step, int x) { return b3(step, x) + b3(step, x + 1); }
    static int b1(IntUnaryOperator step, int x) { return b2(step, x) + b2(step, x + 2); }
    static void both(IntUnaryOperator step) { for (int i = 0; i < 20000; i++) sink = a1(step, sink) ^ b1(step, i); }

    public static class Step implements IntUnaryOperator {
        public int applyAsInt(int x) { return x * 7 + 1; }
    }

    public static void under_a() { burn(100); }
    public static void under_b() { burn(100); }

    public static class Made_a implements Runnable {
        static void made_a() { for (int i = 0; i < 10; i++) under_a(); }
        public void run() { for (int i = 0; i < 2000; i++) made_a(); }
    }

    public static class Made_b implements Runnable {
        static void made_b() { for (int i = 0; i < 10; i++) under_b(); }
        public void run() { for (int i = 0; i < 2000; i++) made_b(); }
    }

    // A class of its own each time, which is unloaded once nothing holds it.
    static Object afresh(String wanted) throws Exception {
        URL[] path = {Shapes.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, Shapes.class.getClassLoader()) {
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return name.equals(wanted) ? findClass(name) : super.loadClass(name, resolve);
            }
        }) {
            return loader.loadClass(wanted).getConstructor().newInstance();
        }
    }

    static int round;

    // Each new class undoes what the compiler had assumed.
    static void chains() throws Exception {
        repeat(() -> {
            IntUnaryOperator step = (IntUnaryOperator) afresh("Shapes$Step");
            for (int i = 0; i < 10; i++) both(step);
            if (++round % 4 == 0) System.gc();
        });
    }

    static void churn() throws Exception {
        repeat(() -> {
            ((Runnable) afresh(++round % 2 == 0 ? "Shapes$Made_a" : "Shapes$Made_b")).run();
            if (round % 3 == 0) System.gc();
        });
    }

    static void waits() throws Exception { Thread.sleep((long) (seconds * 1000)); }

    static void forever() throws Exception {
        System.out.println("ready");
        for (;;) split();
    }

    public static void main(String[] words) throws Exception {
        seconds = Double.parseDouble(words[0]);
        for (int i = 1; i < words.length; i++) Shapes.class.getDeclaredMethod(words[i]).invoke(null);
    }
}
