"""Measures Millrace beside Apache Kafka. docs/performance.md has the method."""
