__version__ = "0.1.0"
#: The version of the Array API standard that Vinea follows.
API_VERSION = "2025.12"
