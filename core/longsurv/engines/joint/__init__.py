"""The joint model of a marker and an event, by maximum likelihood."""
