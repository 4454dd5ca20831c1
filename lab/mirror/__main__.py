from . import base_images, os_repositories, sources, wheels

os_repositories.publish()
wheels.publish()
sources.publish()
base_images.publish()
