"""The networks, each defined once in torch. Config field names are stored in manifests."""
