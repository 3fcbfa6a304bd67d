<?xml version="1.0" encoding="UTF-8"?>
<!-- For an installed ROS. It listens on 127.0.0.1 only, yet a terminal with no set-up finds it.
     With shared memory on, a dying subscriber can block a publisher for 300 ms. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>listen_on_loopback</transport_id>
        <type>UDPv4</type>
        <receiveBufferSize>4194304</receiveBufferSize>
        <!-- Announcements go to the ports of the domain's first 64 processes: DISCOVERY_PORTS in domain.py. -->
        <maxInitialPeersRange>64</maxInitialPeersRange>
        <interfaceWhiteList>
          <address>127.0.0.1</address>
        </interfaceWhiteList>
      </transport_descriptor>
      <!-- Before Fast DDS 2.12, a plain process gives only its LAN address, which the whitelist above rejects.
           This transport accepts that address, and replaces it with 127.0.0.1. -->
      <transport_descriptor>
        <transport_id>accept_own_addresses</transport_id>
        <type>UDPv4</type>
        <TTL>0</TTL>
        <maxInitialPeersRange>1</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback_only" is_default_profile="true">
      <rtps>
        <!-- The order matters: the first transport takes each port, so the second cannot listen on it. -->
        <userTransports>
          <transport_id>listen_on_loopback</transport_id>
          <transport_id>accept_own_addresses</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <!-- Unicast only. A multicast port can be shared, so the second transport would open it to the LAN. -->
        <defaultUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </defaultUnicastLocatorList>
        <builtin>
          <metatrafficUnicastLocatorList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
          <!-- A plain process finds the rig at its next announcement: by default in 3 s, longer than `ros2` waits. -->
          <discovery_config>
            <leaseAnnouncement>
              <sec>0</sec>
              <nanosec>300000000</nanosec>
            </leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
