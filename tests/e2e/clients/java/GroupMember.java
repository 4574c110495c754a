import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A group's member, with the arguments and output in tests/e2e/clients/group_member.py. */
public final class GroupMember {
    private static volatile boolean stopping;

    public static void main(String[] words) {
        var left = new CountDownLatch(1);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            try {
                left.await();
            } catch (InterruptedException interruption) {
                Thread.currentThread().interrupt();
            }
        }));
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaConsumer<>(settings(words[0], words[2], words[3]), bytes, bytes)) {
            consumer.subscribe(List.of(words[1]));
            consume(consumer);
        } finally {
            left.countDown();
        }
    }

    private static Map<String, Object> settings(String bootstrap, String group, String mode) {
        var settings = new HashMap<String, Object>(Map.of(
                "bootstrap.servers", bootstrap, "group.id", group, "auto.offset.reset", "earliest",
                "enable.auto.commit", false, "fetch.max.wait.ms", 50, "reconnect.backoff.max.ms", 200));
        if (mode.equals("consumer")) {
            settings.put("group.protocol", "consumer");
        } else {
            var assignor = mode.equals("eager") ? RangeAssignor.class : CooperativeStickyAssignor.class;
            settings.put("partition.assignment.strategy", assignor.getName());
            settings.put("heartbeat.interval.ms", 100);
        }
        return settings;
    }

    private static void consume(KafkaConsumer<byte[], byte[]> consumer) {
        for (String told = null; !stopping; ) {
            var records = consumer.poll(Duration.ofMillis(50));
            try {
                if (!records.isEmpty()) {
                    consumer.commitSync();
                }
            } catch (CommitFailedException | RebalanceInProgressException refusal) {
                System.err.println(refusal);
            }
            records.forEach(record ->
                    System.out.println("read " + record.partition() + " " + record.offset()));
            String held = consumer.assignment().stream().map(entry -> " " + entry.partition())
                    .sorted().collect(Collectors.joining());
            if (!held.equals(told)) {
                System.out.println("holds" + (told = held));
            }
        }
    }
}
