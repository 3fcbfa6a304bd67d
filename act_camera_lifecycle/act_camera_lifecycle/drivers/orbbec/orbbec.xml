<?xml version="1.0" encoding="UTF-8"?>
<Config>
  <Device>
    <!-- Otherwise the SDK searches the LAN from the moment a Context is made. -->
    <EnumerateNetDevice>false</EnumerateNetDevice>
  </Device>
  <Log>
    <!-- Off, or a Log folder appears in the working directory. -->
    <FileLogLevel>5</FileLogLevel>
    <ConsoleLogLevel>3</ConsoleLogLevel>
  </Log>
  <Memory>
    <!-- A frame is stamped when it is read, so it must not have waited behind others. -->
    <PipelineFrameQueueSize>1</PipelineFrameQueueSize>
  </Memory>
</Config>
