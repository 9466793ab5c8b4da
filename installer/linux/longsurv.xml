<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-longsurv">
    <comment>LongSurv project</comment>
    <icon name="longsurv"/>
    <glob pattern="*.longsurv"/>
  </mime-type>
</mime-info>
