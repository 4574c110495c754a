package main

import (
	"context"
	"fmt"
	"log"
	"os/signal"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A group's member, with the arguments and output in tests/e2e/clients/group_member.py.
func member(bootstrap, topic, group, mode string) {
	held := map[int32]bool{}
	track := func(gained bool) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, changed map[string][]int32) {
			for _, partition := range changed[topic] {
				held[partition] = gained
			}
			line := "holds"
			for partition, holds := range held {
				if holds {
					line += fmt.Sprint(" ", partition)
				}
			}
			fmt.Println(line)
		}
	}
	options := []kgo.Opt{kgo.SeedBrokers(bootstrap), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.DisableAutoCommit(), kgo.FetchMaxWait(50 * time.Millisecond),
		kgo.HeartbeatInterval(100 * time.Millisecond), kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.OnPartitionsAssigned(track(true)), kgo.OnPartitionsRevoked(track(false)),
		kgo.OnPartitionsLost(track(false))}
	switch mode {
	case "eager":
		options = append(options, kgo.Balancers(kgo.RangeBalancer()))
	case "consumer":
		options = append(options, kgo.ServerSideBalancer())
	}
	client := must(kgo.NewClient(options...))
	defer client.Close()
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for running.Err() == nil {
		records := client.PollFetches(running).Records()
		if err := client.CommitRecords(context.Background(), records...); err != nil {
			log.Print(err)
		}
		for _, record := range records {
			fmt.Println("read", record.Partition, record.Offset)
		}
	}
}
