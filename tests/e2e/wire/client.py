"""A connection with the steps that most tests take. Versions default to the newest served."""

from tests.e2e.wire import batches, requests
from tests.e2e.wire.apis import newest
from tests.e2e.wire.connection import Connection
from tests.e2e.wire.errors import Error
from tools.process import wait_until


def only(items):
    assert len(items) == 1, items
    return items[0]


def produced(response):
    """The results in a Produce response for one topic, by partition."""
    return {result.index: result for result in only(response.responses).partition_responses}


def fetched(response):
    """The results in a Fetch response for one topic, by partition."""
    return {result.partition_index: result for result in only(response.responses).partitions}


def values_in(result):
    """The values of the records that one partition's fetch returned."""
    assert result.error_code == Error.NONE
    return [record.value for record in batches.records_of(batches.parse(result.records))]


class Client(Connection):
    def ask(self, api, body, version=None):
        return self.call(api, newest(api) if version is None else version, body)

    def is_served(self):
        return self.call("ApiVersions", 0, {}).error_code == Error.NONE

    def create_topic(self, partitions=1, configs=None, name=None):
        wanted = requests.creatable(name or requests.unique_name(), partitions, configs=configs)
        result = only(self.ask("CreateTopics", {"topics": [wanted]}).topics)
        assert result.error_code == Error.NONE, result
        topic = requests.Topic(result.name, result.topic_id)
        self.await_leadership(topic, partitions)
        return topic

    def await_leadership(self, topic, partitions=1):
        """Kafka answers a creation, and opens its port, before it leads the partitions."""
        body = requests.list_offsets(topic, [(i, requests.LATEST) for i in range(partitions)])

        def leads():
            results = only(self.ask("ListOffsets", body).topics).partitions
            return all(result.error_code == Error.NONE for result in results)

        wait_until(leads, f"a leader for {topic.name}")

    def delete_topic(self, topic):
        result = only(self.ask("DeleteTopics", requests.delete_topics(topic.name)).responses)
        assert result.error_code == Error.NONE, result
        self.await_absence(topic.name)

    def describe(self, name, version=None, create=False):
        return only(self.ask("Metadata", requests.metadata(name, create=create), version).topics)

    def await_presence(self, name):
        wait_until(lambda: self.describe(name).error_code == Error.NONE, f"{name} to appear")
        return self.describe(name)

    def await_absence(self, name):
        gone = Error.UNKNOWN_TOPIC_OR_PARTITION
        wait_until(lambda: self.describe(name).error_code == gone, f"{name} to go")

    def new_producer_id(self):
        def granted():
            response = self.ask("InitProducerId", {"transactional_id": None})
            return response.error_code != Error.COORDINATOR_LOAD_IN_PROGRESS and response

        response = wait_until(granted, "a producer id")
        assert response.error_code == Error.NONE
        return response.producer_id

    def produce(self, topic, records, partition=0, version=None, acks=-1):
        body = requests.produce(topic, {partition: records}, acks)
        return produced(self.ask("Produce", body, version))[partition]

    def append(self, topic, *items, partition=0, **options):
        """Produces one batch that must be accepted, and returns its offset."""
        result = self.produce(topic, batches.build(*items, **options), partition)
        assert result.error_code == Error.NONE, result
        return result.base_offset

    def fetch(self, topic, offset=0, partition=0, version=None, **options):
        body = requests.fetch(topic, {partition: offset}, **options)
        return fetched(self.ask("Fetch", body, version))[partition]

    def list_offset(self, topic, time, partition=0, version=None, **options):
        body = requests.list_offsets(topic, [(partition, time)], **options)
        return only(only(self.ask("ListOffsets", body, version).topics).partitions)

    def end_offset(self, topic, partition=0):
        result = self.list_offset(topic, requests.LATEST, partition)
        assert result.error_code == Error.NONE
        return result.offset

    def read_batches(self, topic, partition=0, offset=0):
        """Every batch from an offset to the partition's end."""
        found, end = [], self.end_offset(topic, partition)
        while offset < end:
            result = self.fetch(topic, offset, partition, max_wait_ms=30_000)
            assert result.error_code == Error.NONE
            found += (more := batches.parse(result.records))
            assert more, f"nothing came from offset {offset}, though the end is {end}"
            offset = more[-1].next_offset
        return found

    def read_values(self, topic, partition=0):
        return [record.value for record in batches.records_of(self.read_batches(topic, partition))]
