# Replaces the whole set of objects that can be picked.
Target[] targets
# How long the set lasts. Zero: until the next message.
builtin_interfaces/Duration lifetime
