"""The prospective model: the marker's model alone, then a Cox model on what each person's past says of them."""
