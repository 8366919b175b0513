import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Usage: Buffers SOCKET. A thread for each connection answers "heavy" with direct buffers. */
public class Buffers {
    /** The buffers take 4 KiB to 1 MiB, and the JVM zeroes them. */
    static int gather(int bytes) {
        List<ByteBuffer> buffers = new ArrayList<>();
        for (int total = 0, index = 0; total < bytes; index++) {
            int doubling = 4096 << index % 8;
            buffers.add(ByteBuffer.allocateDirect(doubling + index * 7919 % doubling));
            total += buffers.get(index).capacity();
        }
        return buffers.size();
    }

    static void serve(SocketChannel connection) {
        try (var requests = new BufferedReader(Channels.newReader(connection, "UTF-8"))) {
            for (String request; (request = requests.readLine()) != null;) {
                int count = gather(request.equals("heavy") ? 48 << 20 : 1);
                if (request.equals("heavy")) System.gc();
                connection.write(StandardCharsets.UTF_8.encode(count + "\n"));
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public static void main(String[] arguments) throws IOException {
        var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        listener.bind(UnixDomainSocketAddress.of(arguments[0]));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Runtime.getRuntime().halt(0)));
        while (true) {
            SocketChannel connection = listener.accept();
            new Thread(() -> serve(connection)).start();
        }
    }
}
