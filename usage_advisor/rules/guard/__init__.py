"""Rules that warn of reads and models that break the layers."""
