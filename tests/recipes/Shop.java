// The Java server of docs/recipes.md. Each connection sends one byte: "r" blocks the selector's
// thread in a report, and "g" in a full garbage collection.
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Random;
import java.util.TreeSet;

public class Shop {
	static final TreeSet<Long> orders = new TreeSet<>();

	static void buildReport() {
		Random random = new Random(1);
		for (int i = 0; i < 300000; i++)
			orders.add(random.nextLong());
	}

	static void handle(SocketChannel client) throws Exception {
		ByteBuffer request = ByteBuffer.allocate(1);
		client.read(request);
		if (request.get(0) == 'r')
			buildReport();
		else if (request.get(0) == 'g')
			System.gc();
		client.close();
	}

	public static void main(String[] arguments) throws Exception {
		Selector selector = Selector.open();
		ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
		server.bind(UnixDomainSocketAddress.of("shop.sock")).configureBlocking(false);
		server.register(selector, SelectionKey.OP_ACCEPT);
		while (selector.select() >= 0) {
			selector.selectedKeys().clear();
			for (SocketChannel client; (client = server.accept()) != null;)
				handle(client);
		}
	}
}
