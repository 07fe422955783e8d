# The image's settings. A published port cannot reach a container's loopback, so
# both listeners take every address. They are set here and not as variables,
# which would outrank a config file that is mounted in this one's place.
version: 1
listen: :8484
admin_listen: :8485
