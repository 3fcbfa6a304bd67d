<?xml version="1.0" encoding="UTF-8"?>
<!-- For the PyPI builds of ROS (Kilted). UDP on 127.0.0.1 only, on ports where an installed ROS does not look.
     With shared memory on, a dying subscriber can block a publisher for 300 ms. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <receiveBufferSize>4194304</receiveBufferSize>
        <interfaceWhiteList>
          <address>127.0.0.1</address>
        </interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback_only" is_default_profile="true">
      <rtps>
        <!-- A newcomer that misses the others' first answers finds them at their next announcement: by default in 3 s. -->
        <builtin>
          <discovery_config>
            <leaseAnnouncement>
              <sec>0</sec>
              <nanosec>300000000</nanosec>
            </leaseAnnouncement>
          </discovery_config>
        </builtin>
        <!-- A domain has 250 ports. DDS's standard offsets are 0 and 1 for multicast, and from 10 up for unicast.
             loopback.xml announces up to offset 137, so these must begin above that. -->
        <port>
          <offsetd0>2</offsetd0>
          <offsetd1>140</offsetd1>
          <offsetd2>3</offsetd2>
          <offsetd3>141</offsetd3>
        </port>
        <userTransports>
          <transport_id>loopback</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
