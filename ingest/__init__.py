"""From a posts file to the inbox, through Kafka or directly."""
