"""What differs between platforms."""
