// Formats, compresses and sorts, in interpreted and then in compiled code.
import java.util.*;
import java.util.zip.Deflater;

public class Items {
    static int checksum(byte[] bytes) {
        int sum = 0;
        for (int pass = 0; pass < 20; pass++)
            for (byte b : bytes) sum = sum * 31 + b;
        return sum;
    }

    static int round() {
        Map<String, Integer> items = new HashMap<>();
        for (int i = 0; i < 2000; i++) items.put(String.format("item %d", i * 7919 % 10007), i);
        List<String> names = new ArrayList<>(items.keySet());
        Collections.sort(names);
        byte[] text = String.join(",", names).getBytes();
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        deflater.deflate(new byte[text.length]);
        deflater.end();
        return checksum(text);
    }

    public static void main(String[] arguments) {
        int sum = 0;
        for (int i = 0; i < 300; i++) sum += round();
        System.out.println(sum);
    }
}
