from . import base_images, os_repositories, private, sources, wheels

private.publish()
os_repositories.publish()
wheels.publish()
sources.publish()
base_images.publish()
