import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Prints the API versions and error codes that Kafka's client library knows. */
public class Facts {
    public static void main(String[] arguments) {
        for (ApiKeys api : ApiKeys.values()) {
            System.out.printf("api %d %d %d%n", api.id, api.oldestVersion(), api.latestVersion(false));
        }
        for (Errors error : Errors.values()) {
            boolean retriable = error.exception() instanceof RetriableException;
            System.out.printf("error %s %d %b%n", error.name(), error.code(), retriable);
        }
    }
}
