"""The scheduled job, which reads an inbox, builds new releases and fills an outbox. Start at `job`."""
