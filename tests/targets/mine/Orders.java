// Its slow function spends all its time in the standard library.
public class Orders {
    static boolean isValid(String code) {
        return code.matches("[A-Z]{2}-\\d+(-[a-z]+)*");
    }

    public static void main(String[] arguments) {
        int valid = 0;
        for (int i = 0; i < 2000000; i++)
            valid += isValid(i % 2 == 0 ? "AB-123-eu" : "none") ? 1 : 0;
        System.out.println(valid);
    }
}
